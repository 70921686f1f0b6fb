//! `floatfold validate`: its shaders, its runs on lavapipe and on compilers, and its reports.

mod shaders;
