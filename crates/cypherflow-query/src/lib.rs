//! Plans and runs Cypher on any Cypherflow graph.
