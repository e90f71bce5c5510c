//! Jobs of several nodes, on loopback and in network namespaces of their own. Making a namespace
//! and running Slurm take root.

mod endings;
mod faults;
mod joining;
mod launchers;
mod namespace;
mod networks;
mod nodes;
mod programs;
mod slurm;
