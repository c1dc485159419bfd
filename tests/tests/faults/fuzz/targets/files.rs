//! Files that a user writes, and the patterns that name files.

use std::{fs, path::PathBuf, process::ExitCode};

use cypherflow::Engine;
use cypherflow_cli::{Manifest, Service};
use serde_json::json;
use tempfile::TempDir;

use super::{Target, builder, network, texts};

/// Without commands, which would have the fuzzer's words taken for programs and files.
pub const MANIFEST: Target = Target {
    name: "manifest",
    seeds: || {
        texts(&[r#"
            [[task]]
            name = "Add"
            output = "(sum:Number)"
            computed_when = 'sum.value IS NOT NULL'
            inputs.a = { path = "(a:Number)-[r:AUGEND]->(sum)", cardinality = "many" }
            inputs.b = { path = "(b)-[s]->(sum)", fireable_when = "b.é\tIS NOT NULL" }
            compute = """
              {value: b.value + \
                $config.n}"""
            config = { n = 1.5, d = 1979-05-27 }
            timeout = "250ms"
            ttl = 1e3
            retries = 2
            concurrency = 4
            rate = "1/5s"
            [[task]]
            name = "Fib"
            output = "(f:Fib)"
            computed_when = "f.value > 0"
            inputs.itself = { path = "(f)" }
            expand = "RETURN $n AS value"
            params = "{n: f.n}"
        "#])
    },
    run: |bytes| {
        let (_folder, path) = file("cypherflow.toml", bytes);
        !String::from_utf8_lossy(bytes).contains("command")
            && Manifest::load(path).is_ok_and(|it| it.add_to(Engine::builder()).build().is_ok())
    },
};

pub const CSV: Target = Target {
    name: "csv",
    seeds: || {
        texts(&[
            "name,born,zip:string,tags:json,x:float\r\n\"A,\"\"é\n\",1815,01,[1],2.5e-3\nB,,2,{},1\n",
            ":ID(G),:LABEL,:START_ID(G),:END_ID(G),:TYPE,n:IGNORE\n1,A;B,,,,\n,,1,1,T,x\n",
            "\u{feff}a:ID\tb:boolean\tc\n1\tTRUE\t007\n",
        ])
    },
    run: |bytes| import("rows.csv", bytes, &["--label", "Row"]),
};

pub const JSON_LINES: Target = Target {
    name: "jsonl",
    seeds: || {
        texts(&[r#"{"id": 1, "labels": ["A"], "properties": {"a": [1.5, {"é": null}]}}
                   {"start": 1, "end": "b", "type": "T", "properties": {"weight": 1}}
                   {"id": "b"}"#])
    },
    run: |bytes| import("rows.jsonl", bytes, &[]),
};

/// Through the server, which keeps it within one folder.
pub const GLOB: Target = Target {
    name: "glob",
    seeds: || texts(&["**/*.txt", "a/[a-c!]?/../*.{txt,é}", "./a/b.txt", "a/**"]),
    run: |bytes| {
        let params = json!({"glob": String::from_utf8_lossy(bytes)});
        let request = json!({"query": "RETURN files($glob)", "params": params});
        network::request(format!("POST /v1/query\n\n{request}").as_bytes())
    },
};

fn import(name: &str, bytes: &[u8], flags: &[&str]) -> bool {
    let (_folder, path) = file(name, bytes);
    let words = [&["fuzz", "import", "--memory", path.to_str().unwrap()], flags].concat();
    let words = words.into_iter().map(Into::into).collect();
    Service::new("fuzz", builder()).main_with(words) == ExitCode::SUCCESS
}

fn file(name: &str, bytes: &[u8]) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, bytes).unwrap();
    (folder, path)
}
