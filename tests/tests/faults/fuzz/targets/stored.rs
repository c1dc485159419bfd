//! What is on disk. Checksums guard it there, so these targets come in behind them.

use cypherflow::graph::encoding::{Decoder, Encoder};
use cypherflow_store::{Answer, Request, Store, SubmissionRecord, Trace};

use super::{SUM, Target, block_on, builder, fill, read_all};

/// What is read can be written, and is then read as the same.
pub const VALUE: Target = Target {
    name: "value",
    seeds: || {
        let json = r#"[null, true, -1, 300000, 1.5, "é", {"a": [[]], "b": {"c": ""}}]"#;
        let mut bytes = Vec::new();
        bytes.put_value(&cypherflow::parse_json(json).unwrap());
        vec![bytes]
    },
    run: |bytes| {
        let rewrite = |bytes: &[u8]| {
            let mut again = Vec::new();
            Decoder::new(bytes).value().map(|value| again.put_value(&value)).map(|()| again)
        };
        Decoder::new(bytes).record().ok();
        rewrite(bytes).inspect(|again| assert_eq!(rewrite(again).as_ref(), Ok(again))).is_ok()
    },
};

pub const HISTORY: Target = Target {
    name: "history",
    seeds: || {
        let folder = tempfile::tempdir().unwrap();
        fill(builder().data_folder(folder.path()).build().unwrap()).close();
        let history = Store::open(&folder).unwrap().1.history;
        history.iter().flat_map(|it| [it.pack(), it.trace.clone(), it.appendix.clone()]).collect()
    },
    run: |bytes| {
        let outcomes = [
            SubmissionRecord::unpack(bytes).is_ok(),
            Trace::read(bytes).is_ok(),
            Request::unpack(bytes).is_ok(),
            Answer::unpack(bytes).is_ok(),
        ];
        outcomes.contains(&true)
    },
};

/// A backup without its checksum, which holds every log of the store. What is restored must work.
pub const BACKUP: Target = Target {
    name: "backup",
    seeds: || {
        let mut bytes = Vec::new();
        fill(builder().build().unwrap()).backup(&mut bytes).unwrap();
        bytes.truncate(bytes.len() - blake3::OUT_LEN);
        vec![bytes]
    },
    run: |bytes| {
        let folder = tempfile::tempdir().unwrap();
        let backup = [bytes, blake3::hash(bytes).as_bytes()].concat();
        if cypherflow::restore(&*backup, &folder).is_err() {
            return false;
        }
        let Ok(engine) = builder().data_folder(folder.path()).build() else { return false };
        read_all(&engine);
        block_on(async {
            engine.run(SUM).await.ok();
            engine.bucket("stock").get("pen").await.ok();
            engine.collect(cypherflow::Collection::new()).await.ok();
        });
        engine.close();
        true
    },
};
