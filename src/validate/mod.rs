//! Testing a Vulkan device, or another compiler's folding, with shaders made from the opcode table.
//!
//! A [`Selection`] gives a [`Plan`], whose units run on a [`Target`]. Their outcomes make a report.

mod cases;
mod compiler;
mod dispatch;
mod folded;
mod journal;
mod layout;
mod needs;
mod on_device;
mod plan;
mod process;
mod report;
mod run;
mod scorer;
mod shader;
mod test;
mod unit;
mod values;
mod worker;
mod worst;

pub use plan::{Plan, Selection};
pub use run::{RunError, Target, WorkerCommand};
pub use test::{Source, Test, TestNameError};
pub use unit::{Settings, Unit};
pub use worker::serve;
