//! A task whose compute function is a command.

use std::{num::NonZeroUsize, sync::Arc, thread};

use cypherflow::{AnyTask, Files, Inputs, Output, Spec, TaskError, Transient, Variables};

use super::{
    answer::{self, Answer},
    aside,
    call::Form,
    pool::{Log, Pool, Wait},
    process::{Exchange, Fault},
    program::Launch,
};
use crate::manifest::{ManifestError, Text, schema, task::versioned};

type Computed = Result<Output, TaskError>;

pub(in crate::manifest) fn task(
    text: &Text,
    task: &schema::Task,
    command: &schema::Words,
    spec: Spec,
    variables: Variables,
) -> Result<(AnyTask, Arc<Pool>), ManifestError> {
    let schema::Task { env, inherit_env, secret_env, files, batch, pipeline, .. } = task;
    let is_pinned = task.version.is_some();
    let program =
        Launch { command, env, inherit_env, secret_env, files, is_pinned }.resolve(text)?;
    let mut spec = versioned(spec, program.version.clone());
    if task.concurrency.is_none() {
        spec = spec.slots(thread::available_parallelism().map_or(1, NonZeroUsize::get));
    }

    let (form, pool) = (Form::new(&spec, variables), Pool::new(program));
    let (is_batched, is_pipelined) = (batch.is_some(), pipeline.is_some());
    let caller = Arc::new(Caller { form, pool: Arc::clone(&pool), is_batched, is_pipelined });
    let task = match batch.as_ref().or(pipeline.as_ref()) {
        Some(size) => spec.batch(size.get_ref().get()).compute_batch(move |calls: Vec<Inputs>| {
            let caller = Arc::clone(&caller);
            async move { caller.compute(calls).await }
        }),
        None => spec.compute_async(move |inputs| {
            let caller = Arc::clone(&caller);
            async move { caller.compute(vec![inputs]).await?.remove(0) }
        }),
    };
    Ok((task, pool))
}

struct Caller {
    form: Form,
    pool: Arc<Pool>,
    /// All calls go in one line, as a list.
    is_batched: bool,
    /// Each has its own line, and they are sent without waiting for the answers.
    is_pipelined: bool,
}

impl Caller {
    /// One result for each call, of which there is at least one.
    async fn compute(self: &Arc<Self>, calls: Vec<Inputs>) -> Result<Vec<Computed>, TaskError> {
        let calls = Arc::new(calls);
        let (mut results, mut lines) = (Vec::with_capacity(calls.len()), Vec::new());
        for (at, line) in self.encode(&calls).await?.into_iter().enumerate() {
            results.push(line.map(|line| lines.push((at, line))).map(|()| Output::new()));
        }
        // If a process fails at one line of several, another takes those after it.
        let mut waiting = &lines[..];
        while !waiting.is_empty() {
            let heard = self.exchange(&calls, waiting).await?;
            let (done, rest) = waiting.split_at(heard.len());
            done.iter().zip(heard).for_each(|((at, _), result)| results[*at] = result);
            waiting = rest;
        }
        Ok(results)
    }

    async fn encode(
        &self,
        calls: &Arc<Vec<Inputs>>,
    ) -> Result<Vec<Result<Vec<u8>, TaskError>>, String> {
        let drafts = Vec::from_iter(calls.iter().map(|inputs| self.form.call(inputs)));
        let has_files = drafts.iter().flatten().any(|draft| !draft.files.is_empty());
        let calls = Arc::clone(calls);
        let finish = move || {
            drafts.into_iter().zip(&*calls).map(|(draft, inputs)| draft?.finish(inputs)).collect()
        };
        if has_files { aside(finish).await } else { Ok(finish()) }
    }

    /// The results of the first calls among `waiting`: of one at least.
    async fn exchange(
        self: &Arc<Self>,
        calls: &Arc<Vec<Inputs>>,
        waiting: &[(usize, Vec<u8>)],
    ) -> Result<Vec<Computed>, TaskError> {
        let texts = Vec::from_iter(waiting.iter().map(|(_, text)| text.as_slice()));
        let (mut request, lines) = match self.is_batched {
            true => ([b"[", &*texts.join(&b','), b"]"].concat(), 1),
            false => (texts.join(&b'\n'), texts.len()),
        };
        request.push(b'\n');
        let (log, files) = (log_of(calls, waiting), calls[0].files().clone());
        let (process, mut exchange) =
            self.pool.ask(request, lines, Some(&files), Wait::Async(&log)).await?;
        log(&exchange.news(true));

        let (answers, is_sound) = self.answers(&exchange, lines, waiting.len());
        let has_files = answers.iter().any(Answer::has_files);
        let this = Arc::clone(self);
        let accept = move || {
            let outputs = this.outputs(answers, &exchange, &files);
            // Only now that its files are taken can it write others in their place.
            if is_sound {
                this.pool.give_back(process);
            }
            outputs
        };
        Ok(if has_files { aside(accept).await? } else { accept() })
    }

    /// The answers up to the first line that is none, which fails its calls; and whether the process
    /// can go on.
    fn answers(&self, exchange: &Exchange, lines: usize, calls: usize) -> (Vec<Answer>, bool) {
        let mut answers = Vec::with_capacity(calls);
        let read = exchange.lines.iter().take(lines).try_for_each(|line| {
            answer::parse(line, |value| match self.is_batched {
                true => Answer::read_batch(value, calls).map(|all| answers = all),
                false => Answer::read(value).map(|one| answers.push(one)),
            })
        });
        let misfit = exchange.surplus(lines).or_else(|| Answer::check_distinct(&answers).err());
        let (problem, retry, failed) = match (read, misfit, &exchange.fault) {
            (Err(problem), ..) => (problem, false, calls / lines),
            // There is no telling which line was the one too many.
            (_, Some(problem), _) => {
                answers.clear();
                (problem, false, calls)
            }
            (_, _, Some(fault)) if answers.len() < calls => {
                (fault.problem().into(), !matches!(fault, Fault::Broken(_)), calls / lines)
            }
            (_, _, fault) => return (answers, fault.is_none()),
        };
        answers
            .extend((0..failed).map(|_| Answer::Failed { error: problem.as_str().into(), retry }));
        (answers, false)
    }

    fn outputs(&self, answers: Vec<Answer>, exchange: &Exchange, files: &Files) -> Vec<Computed> {
        let failure = |problem: &str, retry| -> TaskError {
            let problem = exchange.with_log(problem);
            if retry { Transient::new(problem).into() } else { problem.into() }
        };
        Vec::from_iter(answers.into_iter().map(|answer| {
            if self.is_pipelined && answer.has_files() {
                return Err("a task with `pipeline` cannot return files".into());
            }
            answer.into_output(files, &self.pool.program.folder, failure)
        }))
    }
}

/// Standard error cannot be told apart by call, so each of several gets all of it.
fn log_of(calls: &Arc<Vec<Inputs>>, waiting: &[(usize, Vec<u8>)]) -> Log {
    let (calls, sent) = (Arc::clone(calls), Vec::from_iter(waiting.iter().map(|call| call.0)));
    let heading = std::sync::Once::new();
    Arc::new(move |text| {
        let log = |text: &str| sent.iter().for_each(|&at| calls[at].log(text));
        if !text.is_empty() {
            if sent.len() > 1 {
                heading
                    .call_once(|| log(&format!("(from {} calls that ran together)", sent.len())));
            }
            log(text);
        }
    })
}
