//! The evaluators against the oracle, and both against the listed cases in `vectors/`.

mod cases;
mod compare;
mod estimates;
mod inputs;
mod pairs;
mod properties;
mod sweeps;
mod table;
mod typed;
