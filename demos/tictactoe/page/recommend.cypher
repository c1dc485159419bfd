// The boards that known moves lead to, in layers, the fullest first.
MATCH (:Board {value: $board})-[:NEXT_MOVE*]->(board:Board)
WITH DISTINCT board
WITH size([cell IN board.value WHERE cell = 0]) AS free, collect(board) AS boards
ORDER BY free
WITH collect({free: free, boards: boards}) AS layers

// Minimax, a layer at a time: a move is as bad as the best reply to it is good.
WITH reduce(replies = [], layer IN layers | COLLECT {
  UNWIND [board IN layer.boards | {from: board}] + replies AS reply
  WITH reply.from AS board, count(*) AS rows, count(reply.move) AS tried,
       max(reply.score) AS best, sum(reply.score) AS total,
       max(reply.least) AS least, max(reply.most) AS most,
       sum(reply.games) AS games, sum(reply.known) AS known
  WHERE rows > tried
  WITH board, CASE
    WHEN board.state = 'DRAW' THEN {score: 0, least: 0, most: 0, games: 1, known: 1.0}
    WHEN board.state <> 'ONGOING' THEN {score: 1, least: 1, most: 1, games: 1, known: 1.0}
    ELSE {
      // An untried reply scores 0. The average favours moves that invite mistakes.
      score: -0.9 * CASE WHEN tried = layer.free OR best > 0 THEN best ELSE 0 END
             - 0.03 * total / layer.free,
      // What is certain, from -1 (a loss) to 1 (a win). An untried reply might win.
      least: CASE WHEN tried = layer.free THEN -most ELSE -1 END,
      most: -coalesce(least, -1),
      games: games, known: 1.0 * known / layer.free
    } END AS rating
  MATCH (before:Board)-[move:NEXT_MOVE]->(board)
  WITH DISTINCT before, move.value AS move, rating
  RETURN rating {.*, from: before, move: move}
}) AS rated

// A line that has won any game counts on this board too.
WITH rated, [cell IN range(0, 8) WHERE $board[cell] = 0] AS free, COLLECT {
  MATCH (won:Board) WHERE size(won.winningPositions) = 3
  RETURN DISTINCT won.winningPositions
} AS lines
WITH *, 2 - size(free) % 2 AS mark
UNWIND free AS cell
WITH *, ['X', 'O'][mark - 1] + cell AS move, [line IN lines |
  [at IN line | CASE at WHEN cell THEN mark ELSE $board[at] END]] AS filled
WITH move, lines, [mark, mark, mark] IN filled AS wins,
     size([marks IN filled WHERE NOT mark IN marks
           AND single(it IN marks WHERE it = 0)]) AS threats,
     head([it IN rated WHERE it.move = move AND it.from.value = $board]) AS it

// Every legal move, tried or not, the best first.
RETURN move,
  CASE WHEN wins OR it.score = 1 THEN 1.0
       WHEN threats > 0 THEN 0.05 / threats - 1
       ELSE round(1000 * coalesce(it.score, 0)) / 1000 END AS score,
  CASE WHEN it.least = it.most THEN ['loss', 'draw', 'win'][it.least + 1]
       WHEN wins THEN 'win'
       // While a line is unknown, an untried move might complete it.
       WHEN threats > 0 AND (it IS NOT NULL OR size(lines) = 8) THEN 'loss' END AS certain,
  coalesce(it.games, 0) AS games, coalesce(it.known, 0.0) AS known
ORDER BY score DESC, move
