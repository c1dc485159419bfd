//! Statements and transactions over Bolt.

use cypherflow_tests::bolt::{BEGIN, COMMIT, Client, HELLO, PULL, RUN};
use serde_json::{Value, json};

use super::clients::Attempt;

pub struct Bolt(Client);

impl Bolt {
    pub fn connect(address: &str) -> Attempt<Self> {
        let (mut client, _) = Client::try_offer(address.parse()?, [0, 0, 4, 4])?;
        client.try_ask(HELLO, json!([{"scheme": "none"}]))?;
        Ok(Self(client))
    }

    /// The summary, with the records as `rows`.
    pub fn run(&mut self, database: &str, text: &str) -> Attempt<Value> {
        self.0.try_ask(RUN, json!([text, {}, {"db": database}]))?;
        Ok(self.0.try_ask(PULL, json!([{"n": -1}]))?)
    }

    pub fn transact(&mut self, statements: &[String]) -> Attempt<()> {
        self.0.try_ask(BEGIN, json!([{"db": "experience"}]))?;
        for text in statements {
            self.run("experience", text)?;
        }
        Ok(self.0.try_ask(COMMIT, json!([])).map(drop)?)
    }
}
