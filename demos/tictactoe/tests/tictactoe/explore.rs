//! The whole game, against its well-known numbers.

use serde_json::{Value, json};

use crate::tictactoe;

#[test]
fn every_board_and_move_is_computed_once() {
    let game = tictactoe();
    // A move that was played before is not counted twice.
    game.run(&[r#"{"board": [1,0,0, 0,2,0, 0,0,0], "move": "X8"}"#]);
    let totals = json!({"columns": ["boards", "moves"], "rows": [[5478, tictactoe::LEGAL_MOVES]]});
    assert_eq!(tictactoe::LEGAL_MOVES, 16_167);
    for _ in 0..2 {
        assert_eq!(game.call(&["explore", "--format", "json"]).json::<Value>(), totals);
    }

    assert_eq!(
        game.query(&["MATCH (b:Board) RETURN b.state, count(b) ORDER BY b.state"]),
        json!([["DRAW", 16], ["ONGOING", 4520], ["WIN_O", 316], ["WIN_X", 626]])
    );
    let wins =
        "MATCH (:Board {value: $b})-[moves:NEXT_MOVE*]->(:Board {state: 'WIN_X'}) RETURN count(*)";
    assert_eq!(game.query(&["--param", "b=[0,0,0,0,0,0,0,0,0]", wins]), json!([[131_184]]));

    let ran = "MATCH (s:Submission {parser: 'cypher'})-[:HAS_TASK]->(t:Task {name: 'PlaceMark'})
               WHERE t.state <> 'NotEligible' RETURN t.state, count(t), count(DISTINCT s) ORDER BY t.state";
    assert_eq!(
        game.query(&["--graph", "submissions", ran]),
        json!([["Cached", 16_168, 10], ["Computed", 16_166, 9]])
    );
}

#[test]
fn exactly_the_boards_that_play_reaches_are_valid() {
    let game = tictactoe();
    let every_filling = "UNWIND range(0, 19682) AS n
                         CREATE (:Board {value: [cell IN range(0, 8) | n / toInteger(3 ^ cell) % 3]})";
    let counts = game.run(&["--parser", "cypher", every_filling]).counts;
    assert_eq!((counts.computed, counts.aborted), (5478, 19_683 - 5478));
    // Playing adds no board to those.
    assert_eq!(game.call(&["explore", "--format", "json"]).rows(), json!([[5478, 16_167]]));
}
