//! The folder, through the library and the command.

mod cases;
mod command;
mod damaged;
mod debug;
mod example;
mod glsl;
mod info;
mod interface;
mod listing;
mod narrow;
mod options;
mod prepared;
mod rows;
mod rules;
mod scale;
mod shader;
mod tools;
mod uniforms;
mod unusual;
