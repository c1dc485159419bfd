//! Looking up, waiting for and cancelling a submission, whichever engine has it.

use std::{sync::Arc, time::Duration};

use async_nats::{Request, Subscriber};
use cypherflow::{
    SubmissionId,
    cluster::{Filing, Glimpse},
};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};

use super::{Desk, Standing, off_link};
use crate::Error;

/// How long an owner has to answer, and how long a waiter goes without looking for itself.
const MOMENT: Duration = Duration::from_secs(1);

/// It is answered with a [`Glimpse`], or with null.
#[derive(Serialize, Deserialize)]
struct Question {
    id: String,
    cancels: bool,
}

impl Desk {
    pub(super) async fn find(
        &self,
        id: SubmissionId,
    ) -> Result<Option<(Filing, Option<Glimpse>)>, Error> {
        let entry = match self.current(id).await? {
            Some((entry, _)) => Some(entry),
            None => self.archived(id).await?,
        };
        let Some(entry) = entry else { return Ok(None) };
        Ok(Some((self.filing(&entry).await?, self.ask(id, entry.standing, false).await)))
    }

    pub(super) async fn await_end(&self, id: SubmissionId, cancels: bool) -> Result<(), Error> {
        let mut news = self.subscribe(&format!("ended.{id}")).await?;
        while let Some((entry, revision)) = self.current(id).await?
            && entry.standing != Standing::Ended
        {
            if cancels && self.ask(id, entry.standing, true).await.is_none() {
                self.end_unrun(id, (revision, self.filing(&entry).await?), None).await?;
            } else {
                tokio::time::timeout(MOMENT, news.next()).await.ok();
            }
        }
        Ok(())
    }

    /// `None` if it has no owner that answers.
    async fn ask(&self, id: SubmissionId, standing: Standing, cancels: bool) -> Option<Glimpse> {
        let Standing::Owned(owner) = standing else { return None };
        let question = serde_json::to_vec(&Question { id: id.to_string(), cancels }).ok()?;
        let request = Request::new().timeout(Some(MOMENT)).payload(question.into());
        let subject = self.link.subject(format_args!("submissions.ask.{owner:x}"));
        let answer = self.link.client.send_request(subject, request).await.ok()?;
        serde_json::from_slice(&answer.payload).ok()?
    }

    pub(super) async fn answer(self: Arc<Self>, questions: Subscriber) {
        let answer = async |message: async_nats::Message| {
            let answer = self.look_at(&message.payload).await;
            if let Some((reply, answer)) = message.reply.zip(serde_json::to_vec(&answer).ok()) {
                self.link.client.publish(reply, answer.into()).await.ok();
            }
        };
        questions.for_each_concurrent(None, answer).await;
    }

    async fn look_at(&self, question: &[u8]) -> Option<Glimpse> {
        let Question { id, cancels } = serde_json::from_slice(question).ok()?;
        let run = self.held.get(&id.parse().ok()?)?.0.clone();
        let look = move || {
            if cancels {
                run.cancel();
            }
            run.glimpse()
        };
        off_link(look).await.ok()?
    }
}
