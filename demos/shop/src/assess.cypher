// It follows a MATCH of the orders, as `o`.
WITH o WHERE o.items IS NOT NULL AND o.shipped IS NULL
OPTIONAL MATCH (o)-[:STOCK]->(s:stock)
OPTIONAL MATCH (p:price {key: s.key})
WITH o, collect(DISTINCT s) AS stock, collect(DISTINCT p) AS prices
CREATE (o)-[:PRICED_AS]->(total:Total), (o)-[:CHECKED_AS]->(shipping:Shipping)
FOREACH (p IN prices | CREATE (p)-[:COSTS]->(total))
FOREACH (s IN stock | CREATE (s)-[:SUPPLIES]->(shipping))
RETURN o.key AS key, o.customer AS customer, o.items AS items, total.value AS total,
       shipping.canShip AS canShip, shipping.short AS short
