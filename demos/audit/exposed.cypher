// Which projects the latest audit found exposed, and by what path. It reads the Submissions graph.
MATCH (s:Submission {parser: 'audit', status: 'Succeeded'})
WITH s ORDER BY s.startedAt DESC, s.id DESC LIMIT 1
MATCH (s)-[:HAS_TASK]->(:Task {name: 'Trace'})-[:OUTPUTS]->(p:Project)
UNWIND p.findings AS f
WITH f WHERE f.kind = 'advisory'
RETURN f.project AS project, f.detail AS advisory, f.path AS path
ORDER BY project, advisory, path
