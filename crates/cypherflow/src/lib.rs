//! A dataflow engine driven by Cypher.
