//! The durable form of a Cypherflow data folder.
