//! The procedures that the engine adds to Cypher's own.

use std::sync::Arc;

use cypherflow_graph::{NodeId, Value};
use cypherflow_query::{Procedures, Signature, Types};
use cypherflow_store::{Derivation, RESULTS_SPACE};

use crate::{Spec, experience::Ledger, task::Roster};

pub(super) fn of(tasks: &Arc<Roster>, ledger: &Arc<Ledger>) -> Procedures {
    let mut procedures = Procedures::default();
    register_tasks(&mut procedures, tasks);
    register_derivations(&mut procedures, Arc::clone(ledger));
    procedures
}

fn register_tasks(procedures: &mut Procedures, tasks: &Arc<Roster>) {
    let columns = [
        ("name", Types::STRING),
        ("version", Types::STRING),
        ("output", Types::STRING),
        ("computedWhen", Types::STRING),
        ("inputs", Types::LIST),
        ("config", Types::ANY),
        ("priority", Types::INTEGER),
        ("volatile", Types::BOOLEAN),
        ("policy", Types::MAP),
    ];
    let row = |spec: &Spec| {
        let texts = [
            Some(&spec.name),
            spec.version.as_ref(),
            Some(&spec.output),
            Some(&spec.computed_when),
        ];
        let rest = [
            spec.inputs_value(),
            spec.config.clone(),
            spec.priority.into(),
            spec.volatile.into(),
            spec.policy(),
        ];
        texts.map(Value::from).into_iter().chain(rest).collect()
    };
    // The tasks hold plans, and those hold this procedure.
    let roster = Arc::downgrade(tasks);
    procedures.register("cypherflow.tasks", Signature::new([], columns), move |_, _| {
        let set = roster.upgrade().map(|roster| roster.current().into_owned());
        Ok(set.iter().flat_map(|set| &set.tasks).map(|task| row(&task.spec)).collect())
    });
}

fn register_derivations(procedures: &mut Procedures, ledger: Arc<Ledger>) {
    let columns = [
        ("derivation", Types::STRING),
        ("task", Types::STRING),
        ("version", Types::STRING),
        ("output", Types::NODE),
        ("parameters", Types::LIST),
        ("time", Types::INTEGER),
        ("cost", Types::FLOAT),
    ];
    procedures.register("cypherflow.derivations", Signature::new([], columns), move |graph, _| {
        let results = &ledger.snapshot().results;
        let row = |derivation: &Derivation| {
            let (recipe, output) = (
                &results.recipes[derivation.recipe as usize],
                NodeId::new(RESULTS_SPACE, derivation.output),
            );
            // The ledger may have moved on from the caller's snapshot, or the caller may be reading
            // another graph.
            graph.record(output).filter(|&record| record == results.node(derivation.output))?;
            Some(vec![
                derivation.key.to_string().into(),
                recipe.task.clone().into(),
                recipe.version.clone().into(),
                Value::NodeRef(output),
                recipe.parameters.iter().copied().collect(),
                Value::Integer(derivation.time as i64),
                derivation.cost.into(),
            ])
        };
        let revoked = results.revoked.all();
        let standing = results.whole(0).filter(|(index, _)| !revoked.contains(*index));
        Ok(standing.filter_map(|(_, derivation)| row(derivation)).collect())
    });
}
