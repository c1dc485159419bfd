//! The Cypherflow commands, as a library for a service's main.
