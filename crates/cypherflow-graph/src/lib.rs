//! Values, graph traits and in-memory graph storage for Cypherflow.
