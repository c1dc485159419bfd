//! Many small files, and one large one.

use std::{
    fs,
    io::{self, BufReader, Write},
    path::Path,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
    time::Instant,
};

use anyhow::{Result, ensure};
use cypherflow::{Engine, File, Outcome, Spec, Submission};

use crate::{
    memory,
    runtime::RUNTIME,
    workload::{Entry, Figure, Goal, Job, OURS, Sample, Size, Unit, Workload, sample},
};

const SMALL_FILE: usize = 16 << 10;
const MEGABYTE: usize = 1_000_000;

pub fn workloads() -> [Workload; 2] {
    let count = Size::Scaled(10_000);
    let many = Workload {
        name: "files",
        figures: vec![
            Figure::new("first", "a task for each of many files", Unit::Seconds),
            Figure::new("rerun", "the same with no change, beside hashing them", Unit::Seconds),
        ],
        entries: vec![Entry::new(OURS, count, rerun), Entry::new("blake3", count, hash_only)],
    };
    let large = Workload {
        name: "large-file",
        figures: vec![
            Figure::new("time", "a file of so many MB through a task", Unit::Seconds),
            Figure::new("peak", "the process's peak memory", Unit::Bytes)
                .goal(Goal::AtMost(100.0 * MEGABYTE as f64)),
        ],
        entries: vec![Entry::new(OURS, Size::Scaled(1000), stream)],
    };
    [many, large]
}

fn write_random(path: &Path, pieces: usize, piece: usize, seed: u64) -> Result<()> {
    let (mut file, mut bytes) = (fs::File::create(path)?, vec![0; piece]);
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..pieces {
        random.fill(&mut bytes);
        file.write_all(&bytes)?;
    }
    Ok(())
}

fn write_small_files(job: &Job) -> Result<()> {
    fs::create_dir(job.scratch.join("in"))?;
    (0..job.size).try_for_each(|number| {
        let path = job.scratch.join(format!("in/{number}.bin"));
        write_random(&path, 1, SMALL_FILE, job.seed.wrapping_add(number as u64))
    })
}

/// Opens the data folder, runs `cypher` with `$path`, and closes it, as a command would.
fn time(job: &Job, cypher: &str, path: &str) -> Result<(f64, Outcome)> {
    let spec = |name: &str| {
        let spec = Spec::new(name, format!("(out:{name})"), "out.value IS NOT NULL");
        spec.input("source", "(doc:Doc)-[r:IN]->(out)").version("1")
    };
    let length = spec("Length").compute(|inputs| {
        Ok([("value", inputs.files().read(&inputs.get("doc", "file")?)?.len() as i64)])
    });
    let headed = spec("Headed").compute(|inputs| {
        let (from, mut to) =
            (inputs.files().open(&inputs.get("doc", "file")?)?, inputs.files().create()?);
        to.write_all(b"#")?;
        io::copy(&mut BufReader::with_capacity(1 << 18, from), &mut to)?;
        Ok([("value", to.finish()?)])
    });
    let ask = Submission::cypher(cypher).param("path", job.scratch.join(path).to_str());
    let start = Instant::now();
    let engine = Engine::builder().tasks([length, headed]);
    let engine = engine.data_folder(job.scratch.join("data")).build()?;
    let outcome = RUNTIME.block_on(engine.run(ask))?;
    engine.close();
    Ok((start.elapsed().as_secs_f64(), outcome))
}

fn rerun(job: &Job) -> Result<Sample> {
    write_small_files(job)?;
    let each = "UNWIND files($path) AS f CREATE (:Doc {file: f})-[:IN]->(l:Length)
                RETURN sum(l.value)";
    let pass = |calls: usize| {
        let (seconds, outcome) = time(job, each, "in/*.bin")?;
        let found = (outcome.value::<usize>()?, outcome.counts().computed as usize);
        ensure!(found == (job.size * SMALL_FILE, calls), "wrong answer or count: {found:?}");
        Ok(seconds)
    };
    Ok(sample([("first", pass(job.size)?), ("rerun", pass(0)?)]))
}

/// Lists, reads and hashes the same files on all cores.
fn hash_only(job: &Job) -> Result<Sample> {
    write_small_files(job)?;
    let start = Instant::now();
    let entries = fs::read_dir(job.scratch.join("in"))?.collect::<io::Result<Vec<_>>>()?;
    let (next, cores) = (AtomicUsize::new(0), thread::available_parallelism()?.get());
    let work = || -> Result<u64> {
        let mut bytes = 0;
        while let Some(entry) = entries.get(next.fetch_add(1, Relaxed)) {
            let mut hasher = blake3::Hasher::new();
            std::hint::black_box(hasher.update_reader(fs::File::open(entry.path())?)?.finalize());
            bytes += hasher.count();
        }
        Ok(bytes)
    };
    let bytes = thread::scope(|scope| {
        let threads = Vec::from_iter((0..cores).map(|_| scope.spawn(work)));
        threads.into_iter().map(|it| it.join().expect("hashing panicked")).sum::<Result<u64>>()
    })?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(bytes == (job.size * SMALL_FILE) as u64, "hashed {bytes} bytes");
    Ok(sample([("rerun", seconds)]))
}

fn stream(job: &Job) -> Result<Sample> {
    write_random(&job.scratch.join("large.bin"), job.size, MEGABYTE, job.seed)?;
    let ask = "CREATE (:Doc {file: file($path)})-[:IN]->(h:Headed) RETURN h.value";
    let (seconds, outcome) = time(job, ask, "large.bin")?;
    let size = outcome.value::<File>()?.size();
    ensure!(size == (job.size * MEGABYTE + 1) as u64, "the output has {size} bytes");
    Ok(sample([("time", seconds), ("peak", memory::peak()?)]))
}
