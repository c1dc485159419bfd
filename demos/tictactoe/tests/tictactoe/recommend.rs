//! The page's query for the next move, against a plain search of the game.

use std::collections::{HashMap, HashSet};

use cypherflow::{Engine, Query, Submission};
use serde::Deserialize;

const RECOMMEND: &str = include_str!("../../page/recommend.cypher");
const LINES: [[usize; 3]; 8] =
    [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Position([i64; 9]);

#[derive(Debug, Deserialize)]
struct Advice {
    r#move: String,
    score: f64,
    certain: Option<String>,
    games: u64,
    known: f64,
}

/// The result of each position under perfect play, from -1 to 1, for the player who made it.
#[derive(Default)]
struct Search(HashMap<Position, i64>);

impl Position {
    fn free(self) -> Vec<usize> {
        (0..9).filter(|&cell| self.0[cell] == 0).collect()
    }

    fn turn(self) -> i64 {
        2 - self.free().len() as i64 % 2
    }

    fn with(mut self, cell: usize, mark: i64) -> Self {
        self.0[cell] = mark;
        self
    }

    fn after(self, cell: usize) -> Self {
        self.with(cell, self.turn())
    }

    fn is_won(self) -> bool {
        LINES.iter().any(|line| matches!(line.map(|cell| self.0[cell]), [1, 1, 1] | [2, 2, 2]))
    }

    fn legal(self) -> Vec<usize> {
        if self.is_won() { Vec::new() } else { self.free() }
    }

    /// The cells in which `mark` would complete a line.
    fn threats(self, mark: i64) -> Vec<usize> {
        self.free().into_iter().filter(|&cell| self.with(cell, mark).is_won()).collect()
    }

    fn advice(self, engine: &Engine) -> Vec<Advice> {
        let rows = engine.query_blocking(Query::new(RECOMMEND).param("board", self.0.to_vec()));
        let advice: Vec<Advice> = rows.unwrap().to().unwrap();
        assert_eq!(advice.len(), self.free().len(), "{self:?}");
        advice
    }

    /// The cells that share the highest score.
    fn recommended(self, engine: &Engine) -> Vec<usize> {
        let advice = self.advice(engine);
        advice.iter().take_while(|it| it.score == advice[0].score).map(Advice::cell).collect()
    }
}

impl Advice {
    fn cell(&self) -> usize {
        self.r#move[1..].parse().unwrap()
    }
}

impl Search {
    fn value(&mut self, position: Position) -> i64 {
        if let Some(&value) = self.0.get(&position) {
            return value;
        }
        let replies = position.legal().into_iter().map(|cell| self.value(position.after(cell)));
        let value = replies.max().map_or(position.is_won().into(), |best| -best);
        self.0.insert(position, value);
        value
    }

    fn verdict(&mut self, position: Position) -> &'static str {
        ["loss", "draw", "win"][(self.value(position) + 1) as usize]
    }
}

/// The moves of random games, each with the position that it was made in.
fn random_moves(games: usize, random: &mut fastrand::Rng) -> Vec<(Position, usize)> {
    let mut moves = Vec::new();
    for _ in 0..games {
        let mut position = Position::default();
        while let Some(cell) = random.choice(position.legal()) {
            moves.push((position, cell));
            position = position.after(cell);
        }
    }
    moves
}

/// Positions from the middle of random games.
fn examination() -> Vec<Position> {
    let moves = random_moves(60, &mut fastrand::Rng::with_seed(1));
    let positions = moves.into_iter().map(|(position, _)| position);
    positions.filter(|position| (3..=6).contains(&position.free().len())).collect()
}

async fn play(engine: &Engine, moves: Vec<(Position, usize)>) {
    let cypher = "UNWIND range(0, size($moves) - 1) AS n
                  CREATE (:Board {value: $boards[n]})-[:NEXT_MOVE {value: $moves[n]}]->(:Board)";
    let written = |(position, cell): (Position, usize)| {
        (position.0.to_vec(), format!("{}{cell}", ["X", "O"][position.turn() as usize - 1]))
    };
    let (boards, moves): (Vec<_>, Vec<_>) = moves.into_iter().map(written).unzip();
    let submission = Submission::cypher(cypher).param("boards", boards).param("moves", moves);
    engine.run(submission).await.unwrap().success().unwrap();
}

#[tokio::test]
async fn advice_improves_with_play_and_is_never_wrongly_certain() {
    let engine = tictactoe::engine().build().unwrap();
    let (mut search, mut random) = (Search::default(), fastrand::Rng::with_seed(2));
    let mut progress = Vec::new();
    for games in [0, 5, 100, 5_000] {
        play(&engine, random_moves(games, &mut random)).await;
        let (mut mistakes, mut certain) = (0, 0);
        for position in examination() {
            let advice = position.advice(&engine);
            let chosen = position.after(advice[0].cell());
            mistakes += u32::from(search.value(chosen) != -search.value(position));
            for it in advice.iter().filter(|it| it.certain.is_some()) {
                let truth = search.verdict(position.after(it.cell()));
                assert_eq!(it.certain.as_deref(), Some(truth), "{position:?}: {it:?}");
                certain += 1;
            }
        }
        progress.push((mistakes, certain));
    }
    assert!(progress.is_sorted_by(|a, b| a.0 > b.0 && a.1 < b.1), "{progress:?}");
    assert!(progress[0].1 == 0 && progress[3].0 * 4 < progress[0].0, "{progress:?}");
}

#[tokio::test]
async fn one_lost_game_teaches_it_to_block_that_line() {
    let engine = tictactoe::engine().build().unwrap();
    let threatened = Position([1, 1, 0, 0, 2, 0, 0, 0, 0]);
    assert_eq!(threatened.recommended(&engine), threatened.free());
    play(&engine, vec![(threatened, 3), (threatened.after(3), 2)]).await;

    assert_eq!(threatened.recommended(&engine), [2]);
    for it in threatened.advice(&engine) {
        assert_eq!(it.certain.as_deref(), (it.cell() == 3).then_some("loss"), "{it:?}");
        assert_eq!((it.games, it.known), if it.cell() == 3 { (1, 0.2) } else { (0, 0.0) });
    }
    assert_eq!(Position([1, 0, 1, 0, 0, 0, 0, 2, 0]).recommended(&engine), [1]);
    // No game has been won on this line yet.
    assert_eq!(Position([0, 2, 0, 0, 0, 0, 1, 0, 1]).recommended(&engine).len(), 6);
}

#[tokio::test]
async fn with_the_whole_game_known_it_is_perfect() {
    let (engine, mut search) = (tictactoe::engine().build().unwrap(), Search::default());
    tictactoe::explore(&engine, drop).await.unwrap();

    let openings = Position::default().advice(&engine);
    assert_eq!(openings.iter().map(|it| it.games).sum::<u64>(), 255_168);
    assert!(openings.iter().all(|it| it.known == 1.0 && it.certain.as_deref() == Some("draw")));

    for position in examination() {
        let [wins, blocks] = [position.turn(), 3 - position.turn()].map(|it| position.threats(it));
        let urgent = if wins.is_empty() { blocks } else { wins };
        let recommended = position.recommended(&engine);
        assert!(
            recommended.iter().all(|it| urgent.is_empty() || urgent.contains(it)),
            "{position:?}"
        );
    }

    // As X and as O, against every opponent, no recommended move gives anything away.
    let empty = Position::default();
    let mut turns = Vec::from_iter((0..9).map(|cell| empty.after(cell)).chain([empty]));
    let mut seen = HashSet::new();
    while let Some(position) = turns.pop() {
        if position.legal().is_empty() || !seen.insert(position) {
            continue;
        }
        for next in position.recommended(&engine).into_iter().map(|cell| position.after(cell)) {
            assert_eq!(search.value(next), -search.value(position), "{position:?} to {next:?}");
            turns.extend(next.legal().into_iter().map(|cell| next.after(cell)));
        }
    }
    assert!(seen.len() > 500, "{}", seen.len());
}
