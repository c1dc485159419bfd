//! The graph of tic-tac-toe, worked out without the demo, and the questions about it.

use std::collections::HashMap;

use fastrand::Rng;

use super::{
    graph::{Edge, Graph, Node, Reference},
    question::{Case, Cell, Kind, Question},
};

pub const BOARDS: usize = 5478;

/// The first node.
const EMPTY: usize = 0;
const LINES: [[usize; 3]; 8] =
    [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]];

/// A board's value is its cells as a number in base 3, because not every peer can index a list.
pub fn generate() -> Graph {
    let mut nodes = vec![node(0)];
    let (mut edges, mut places) = (Vec::new(), HashMap::new());
    let mut from = 0;
    while let Some(&Node { value, state }) = nodes.get(from) {
        let free = Vec::from_iter((0..9).filter(|&cell| cells(value)[cell] == 0));
        let (mark, name) = if free.len() % 2 == 1 { (1, 'X') } else { (2, 'O') };
        for cell in free.into_iter().filter(|_| state == Some("ONGOING")) {
            let next = value + mark * 3_i64.pow(cell as u32);
            let to = *places.entry(next).or_insert_with(|| {
                nodes.push(node(next));
                nodes.len() - 1
            });
            let value = Some(format!("{name}{cell}").into());
            edges.push(Edge { from, to, kind: "NEXT_MOVE", value });
        }
        from += 1;
    }
    Graph { label: "Board", nodes, edges }
}

/// 0 is free, 1 is X and 2 is O, as in the demo.
pub fn cells(value: i64) -> [i64; 9] {
    std::array::from_fn(|cell| value / 3_i64.pow(cell as u32) % 3)
}

fn node(value: i64) -> Node {
    let cells = cells(value);
    let has_won = |mark| LINES.iter().any(|line| line.iter().all(|&cell| cells[cell] == mark));
    let state = match (has_won(1), has_won(2), cells.contains(&0)) {
        (true, ..) => "WIN_X",
        (_, true, _) => "WIN_O",
        (.., true) => "ONGOING",
        _ => "DRAW",
    };
    Node { value, state: Some(state) }
}

/// There is only one empty board, so `$extra` is what makes each execution differ from the last.
pub const QUESTIONS: &[Question] = &[
    Question {
        key: "paths",
        title: "paths from the empty board to `WIN_X`",
        cypher: "MATCH (a:Board {value: $board})-[:NEXT_MOVE*1..9]->(z:Board {state: 'WIN_X'}) \
                 WITH count(*) AS games RETURN games + $extra",
        kind: Kind::Read,
        cases: |game, random| {
            let games = wins(game, EMPTY);
            cases(game, random, |extra| vec![[Cell::from(games + extra)]])
        },
    },
    Question {
        key: "paths-by-move",
        title: "the same, by first move",
        cypher: "MATCH (a:Board {value: $board})-[m:NEXT_MOVE]->(b:Board)\
                 -[:NEXT_MOVE*1..8]->(z:Board {state: 'WIN_X'}) \
                 WITH m.value AS opening, count(*) AS games RETURN opening, games + $extra",
        kind: Kind::Read,
        cases: |game, random| {
            let openings = game.graph.edges.iter().filter(|edge| edge.from == EMPTY);
            let named = |edge: &Edge| Some((edge.value.clone()?, wins(game, edge.to)));
            let openings = Vec::from_iter(openings.filter_map(named));
            cases(game, random, |extra| {
                let row = |(name, games): &(Box<str>, i64)| {
                    [Cell::Text(name.to_string()), Cell::from(games + extra)]
                };
                openings.iter().map(row).collect()
            })
        },
    },
];

fn cases<const C: usize>(
    game: &Reference,
    random: &mut Rng,
    rows: impl Fn(i64) -> Vec<[Cell; C]>,
) -> Vec<Case> {
    let first = random.i64(0..1_000_000);
    let case = |extra| Case::read([("board", game.value(EMPTY)), ("extra", extra)], rows(extra));
    (first..first + 40).map(case).collect()
}

/// How many ways lead from a board to a win for X.
fn wins(game: &Reference, board: usize) -> i64 {
    let later: i64 = game.targets.of(board).iter().map(|&next| wins(game, next)).sum();
    later + i64::from(game.graph.nodes[board].state == Some("WIN_X"))
}
