//! Cypher text to a checked syntax tree, with diagnostics.
