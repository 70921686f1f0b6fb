//! Random shaders whose output Vulkan fixes bit for bit, and the means to run them on a device.

mod edit;
mod expression;
mod functions;
mod globals;
mod glsl;
mod gpu;
mod group;
mod pack;
mod program;

pub use edit::instructions;
pub use gpu::Gpu;
pub use pack::{Form, LANES, Pack, run_tool};
pub use program::Kind;
