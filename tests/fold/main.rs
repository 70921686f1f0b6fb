//! The folder, through the library and the command.

mod cases;
mod command;
mod damaged;
mod example;
mod interface;
mod listing;
mod options;
mod rows;
mod rules;
mod scale;
mod shader;
mod tools;
mod unusual;
