use cypherflow_graph::{Graph, Value};
use cypherflow_query::{Context, Error, Passes, Procedures, Query, Rows};

/// A graph to run statements on, each in a transaction.
#[derive(Clone, Default)]
pub struct Db(pub Graph);

impl Db {
    pub fn with(setup: &str) -> Self {
        let mut db = Self::default();
        db.run(setup);
        db
    }

    pub fn run_with(
        &mut self,
        text: &str,
        passes: Passes,
        context: &Context,
    ) -> Result<Rows, Error> {
        let query = Query::with_passes(text, &Procedures::default(), passes)?;
        let mut changes = self.0.begin();
        let rows = query.write(&mut changes, context)?;
        changes.commit()?;
        Ok(rows)
    }

    pub fn try_run(&mut self, text: &str) -> Result<Rows, Error> {
        self.run_with(text, Passes::ALL, &Context::default())
    }

    #[track_caller]
    pub fn run(&mut self, text: &str) -> Rows {
        match self.try_run(text) {
            Ok(rows) => rows,
            Err(error) => panic!("{error}"),
        }
    }

    /// The rows as [`show`] writes them, or else the error's detail after `!`.
    pub fn answer(&mut self, text: &str) -> String {
        self.try_run(text)
            .map_or_else(|error| format!("!{}", error.detail()), |rows| show(&rows.rows))
    }

    /// Runs each line of the form `statement => answer` in turn.
    #[track_caller]
    pub fn check(&mut self, script: &str) {
        for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (text, wanted) = line.rsplit_once("=>").expect("a line has an answer");
            assert_eq!(self.answer(text), wanted.trim(), "{text}");
        }
    }
}

/// Values are separated by commas, and rows by semicolons.
pub fn show(rows: &[Vec<Value>]) -> String {
    let row = |row: &Vec<Value>| row.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
    rows.iter().map(row).collect::<Vec<_>>().join("; ")
}

pub fn compile(text: &str) -> Query {
    Query::new(text, &Procedures::default()).unwrap()
}
