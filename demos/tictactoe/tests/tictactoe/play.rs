//! Single moves and boards.

use cypherflow_tests::{Answer, Sandbox};
use serde_json::json;

use crate::tictactoe;

const EMPTY: &str = "[0,0,0, 0,0,0, 0,0,0]";

fn play(game: &Sandbox, board: &str, turn: &str) -> Answer {
    game.run(&[&format!(r#"{{"board": {board}, "move": "{turn}"}}"#)])
}

fn ask(game: &Sandbox, board: &str, cypher: &str) -> Answer {
    game.run(&["--parser", "cypher", "--param", &format!("b={board}"), cypher])
}

#[test]
fn a_move_is_computed_once() {
    let game = tictactoe();
    for ran in [(2, 0), (0, 2)] {
        let answer = play(&game, EMPTY, "X0");
        assert_eq!(answer.columns, ["value", "state"]);
        assert_eq!(answer.ran(), ran);
        assert_eq!(answer.rows, json!([[[1, 0, 0, 0, 0, 0, 0, 0, 0], "ONGOING"]]));
    }
}

#[test]
fn a_move_applies_to_a_board_that_was_never_seen() {
    let game = tictactoe();
    play(&game, EMPTY, "X8");
    for (board, turn, after, state) in [
        ("[1,2,0, 0,1,0, 0,0,2]", "X3", [1, 2, 0, 1, 1, 0, 0, 0, 2], "ONGOING"),
        ("[1,2,0, 0,1,2, 0,0,0]", "X8", [1, 2, 0, 0, 1, 2, 0, 0, 1], "WIN_X"),
        ("[1,2,1, 0,2,0, 1,0,0]", "O7", [1, 2, 1, 0, 2, 0, 1, 2, 0], "WIN_O"),
        ("[1,2,1, 1,2,2, 2,1,0]", "X8", [1, 2, 1, 1, 2, 2, 2, 1, 1], "DRAW"),
    ] {
        let answer = play(&game, board, turn);
        assert_eq!((answer.ran(), answer.rows), ((2, 0), json!([[after, state]])));
    }
}

#[test]
fn a_board_is_one_node_however_it_came_about() {
    let game = tictactoe();
    play(&game, "[1,0,0, 0,2,0, 0,0,0]", "X8");
    play(&game, "[0,0,0, 0,2,0, 0,0,1]", "X0");
    play(&game, "[1,0,0, 0,2,0, 0,0,1]", "O1");

    assert_eq!(game.query(&["MATCH (b:Board) RETURN count(b)"]), json!([[4]]));
    let paths =
        "MATCH ()-[a:NEXT_MOVE]->()-[b:NEXT_MOVE]->() RETURN a.value, b.value ORDER BY a.value";
    assert_eq!(game.query(&[paths]), json!([["X0", "O1"], ["X8", "O1"]]));
}

#[test]
fn a_written_board_is_completed() {
    let game = tictactoe();
    for (board, state, cells) in [
        (EMPTY, "ONGOING", &[][..]),
        ("[1,1,2, 1,2,0, 2,0,0]", "WIN_O", &[2, 4, 6]),
        ("[1,1,1, 1,2,2, 1,2,2]", "WIN_X", &[0, 1, 2, 3, 6]),
    ] {
        let answer =
            ask(&game, board, "MATCH (b:Board {value: $b}) RETURN b.state, b.winningPositions");
        assert_eq!((answer.ran(), answer.rows), ((1, 0), json!([[state, cells]])));
    }
}

#[test]
fn an_impossible_board_aborts() {
    let game = tictactoe();
    for (board, cause) in [
        ("[]", "a board has 9 cells, found 0"),
        ("[0,0,0, 0,0,0, 0,0,0, 0]", "a board has 9 cells, found 10"),
        ("[3,0,0, 0,0,0, 0,0,0]", "found 3"),
        ("[257,0,0, 0,0,0, 0,0,0]", "found 257"),
        ("[2,0,0, 0,0,0, 0,0,0]", "X has 0 marks and O has 1"),
        ("[1,1,0, 0,0,0, 0,0,0]", "X has 2 marks and O has 0"),
        ("[1,1,1, 2,2,0, 2,0,0]", "play went on after X had won"),
        ("[2,2,2, 1,1,0, 1,1,0]", "play went on after O had won"),
        ("[1,1,1, 2,2,2, 1,0,0]", "play went on after O had won"),
    ] {
        play(&game, board, "X8").assert_failed(&["InitializeBoard", cause]);
    }
    for board in ["\"empty\"", "[0.0,0,0, 0,0,0, 0,0,0]", "[null,0,0, 0,0,0, 0,0,0]"] {
        let answer = ask(&game, board, "CREATE (b:Board {value: $b}) RETURN b.state");
        answer.assert_failed(&["InitializeBoard", "`board.value`"]);
    }
    assert_eq!(game.query(&["MATCH (b:Board) RETURN count(b)"]), json!([[0]]));
}

#[test]
fn a_written_state_is_checked() {
    let cypher =
        "CREATE (b:Board {value: $b, state: 'WIN_X', winningPositions: []}) RETURN b.state";
    ask(&tictactoe(), EMPTY, cypher).assert_failed(&["InitializeBoard", "ONGOING", "WIN_X"]);
}

#[test]
fn an_illegal_move_aborts() {
    let game = tictactoe();
    let malformed =
        ["", "X", "X9", "x0", "Z0", "X00", "X+1", "é"].map(|it| (EMPTY, it, "such as X0"));
    let illegal = [
        ("[1,0,0, 0,0,0, 0,0,0]", "O0", "cell 0 is occupied"),
        ("[1,0,0, 0,0,0, 0,0,0]", "X1", "it is O's turn"),
        (EMPTY, "O4", "it is X's turn"),
        ("[1,1,1, 2,2,0, 0,0,0]", "O5", "the game is over"),
        ("[1,2,1, 1,2,2, 2,1,1]", "O0", "the game is over"),
    ];
    for (board, turn, cause) in illegal.into_iter().chain(malformed) {
        let answer = play(&game, board, turn);
        answer.assert_failed(&["PlaceMark", cause]);
        assert_eq!((answer.counts.aborted, answer.rows), (1, json!([[null, null]])));
    }
    assert_eq!(game.query(&["MATCH ()-[m]->() RETURN count(m)"]), json!([[0]]));
}

#[test]
fn a_request_of_the_wrong_form_is_bad_input() {
    for (request, complaint) in [
        ("", "EOF while parsing"),
        ("7", "expected an object with `board` and `move` (line 1, column 1)"),
        (r#"{"board": []}"#, "missing field `move` (line 1, column 13)"),
        (r#"{"bored": []}"#, "unknown field `bored`, expected `board` or `move`"),
        ("{\"move\": \"é\",\n \"board\": [0, x]}", "expected value (line 2, column 15)"),
    ] {
        tictactoe().call(&["run", request]).assert_refused(2, complaint);
    }
}

#[test]
fn a_move_with_no_value_is_answered_from_experience() {
    let game = tictactoe();
    let known = "MATCH (b:Board {value: $b})-[m:NEXT_MOVE]->(n:Board) RETURN m.value, n.state ORDER BY m.value";
    assert_eq!(ask(&game, EMPTY, known).rows, json!([]));

    ["X4", "X0"].iter().for_each(|turn| drop(play(&game, EMPTY, turn)));
    let answer = ask(&game, EMPTY, known);
    assert_eq!(answer.rows, json!([["X0", "ONGOING"], ["X4", "ONGOING"]]));
    assert!(answer.notice.is_some() && answer.counts.computed == 0, "{answer:?}");
}

#[test]
fn a_pattern_of_several_moves_is_played_and_a_state_filters_it() {
    let game = tictactoe();
    for (state, ran, rows) in [("WIN_X", (3, 0), json!([[[0, 1, 2]]])), ("DRAW", (0, 3), json!([]))]
    {
        let cypher = format!(
            "MATCH (:Board {{value: $b}})-[:NEXT_MOVE {{value: 'O4'}}]->(:Board)
                   -[:NEXT_MOVE {{value: 'X2'}}]->(last:Board {{state: '{state}'}})
             RETURN last.winningPositions"
        );
        let answer = ask(&game, "[1,1,0, 2,0,0, 0,0,0]", &cypher);
        assert_eq!((answer.ran(), answer.rows), (ran, rows));
    }
}
