//! Requests to a server in this process, on loopback.

use std::{
    fs,
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    sync::LazyLock,
    time::Duration,
};

use cypherflow_server::Server;
use cypherflow_tests::bolt::{BEGIN, COMMIT, Client, DISCARD, PULL, RECORD, RUN, frame, pack};
use serde_json::json;

use super::{SUM, Target, block_on, builder, fill, texts};

const ROUTE: u8 = 0x66;

/// The addresses of HTTP and of Bolt.
static SERVER: LazyLock<[SocketAddr; 2]> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("a/bc")).unwrap();
    fs::write(folder.path().join("a/b.txt"), "text").unwrap();
    let (engine, free) = (fill(builder().build().unwrap()), "127.0.0.1:0".parse().unwrap());
    let server = Server::new("db", engine).http(free).bolt(free).files(folder.path());
    let listening = block_on(server.bind()).unwrap();
    let addresses = [listening.http_address().unwrap(), listening.bolt_address().unwrap()];
    std::thread::spawn(move || (block_on(listening.serve(std::future::pending())), folder));
    addresses
});

/// A method and a path, lines of headers, an empty line and a body.
pub const HTTP: Target = Target {
    name: "http",
    seeds: || {
        texts(&[
            "PUT /db/stock/a%2Fb?ttl=1.5m\nIf-None-Match: W/\"00ff\", \"a\"\n\
             Content-Type: application/x+json; charset=utf-8\n\n{\"a\": [{\"b\": \"pen\"}]}",
            "PUT /db/stock\n\n{\"references\": {\"a[].b\": \"stock\"}}",
            "GET /db/stock?prefix=%C3%A9&after=a&limit=10\nAuthorization: Basic dTpw\n\n",
            "DELETE /db/stock?key=..\nIf-Match: *\nOrigin: http://localhost\n\n",
            "POST /v1/query?typed=true\n\n{\"query\": \"RETURN $a\", \"params\": {\"a\": {\"$int\": \"1\"}}}",
            &format!("POST /v1/submissions\n\n{}", json!({"expression": SUM, "wait": false})),
            &format!("POST /v1/dry-run\n\n{}", json!({"expression": SUM})),
            "GET /v1/submissions?limit=2\n\n",
            "GET /v1/submissions/@/tasks?state=Computed&offset=0&limit=5&node=1\n\n",
            "GET /v1/submissions/@/events\nLast-Event-ID: 1-2\n\n",
            "GET /v1/submissions/@/explain\n\n",
            "PUT /v1/vertices\n\n{\"vertices\": [{\"key\": \"a\", \"uint64\": \"7\"}, {\"key\": \"b\", \
             \"timestamp\": \"2999-01-31T23:59:59.5+01:30\"}, {\"key\": \"c\", \"bytes\": \"AA==\"}]}",
            "PUT /v1/edges\n\n{\"edges\": [{\"tail\": \"a\", \"head\": \"b\", \"weight\": 1.5, \
             \"expiration\": \"2999-01-01T00:00:00Z\"}]}",
            "GET /v1/illuminate/a?step=2&top_k=3\n\n",
            "POST /v1/forget\n\n{\"keys\": [\"00112233445566778899aabbccddeeff\"], \"limit\": 1}",
            "POST /v1/gc\n\n{\"budget\": 100000000, \"keepHistory\": 1000, \"preview\": true}",
        ])
    },
    run: request,
};

/// The chunks that follow a login. Each whole message is answered, or the connection is closed.
pub const BOLT: Target = Target {
    name: "bolt",
    seeds: || {
        let params = json!({"a": [1, -200, 70000, 1_i64 << 40, 1.5, null, {"é": "x".repeat(20)}]});
        let run = pack(RUN, json!(["UNWIND $a AS a RETURN a", params, {"tx_timeout": 900}]));
        let begin = pack(BEGIN, json!([{"db": "experience", "mode": "r"}]));
        let (pull, all) = (pack(PULL, json!([{"n": 2, "qid": 0}])), json!([{"n": -1}]));
        let talks = [
            vec![run.clone(), pack(PULL, all.clone())],
            vec![begin, run, pull, pack(DISCARD, all), pack(COMMIT, json!([]))],
            vec![pack(ROUTE, json!([{"address": "localhost:1"}, [], {"db": "db"}]))],
        ];
        talks.map(|talk| talk.iter().flat_map(|message| frame(message)).collect()).into()
    },
    run: |bytes| {
        let mut client = Client::connect(SERVER[1]);
        client.0.write_all(bytes).ok();
        (0..whole_messages(bytes)).all(|_| {
            loop {
                match client.try_receive_bytes() {
                    Ok(message) if message[1] == RECORD => {}
                    Ok(message) => break message[1] == cypherflow_tests::bolt::SUCCESS,
                    Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {
                        panic!("it hangs")
                    }
                    Err(_) => break false,
                }
            }
        })
    },
};

/// The answer must come, and must not blame the server. An `@` stands for a submission's id.
pub fn request(bytes: &[u8]) -> bool {
    static ID: LazyLock<String> = LazyLock::new(|| {
        let url = format!("http://{}/v1/submissions", SERVER[0]);
        let post = ureq::post(url).config().proxy(None).build();
        let mut response = post.send_json(json!({"expression": SUM, "wait": false})).unwrap();
        response.body_mut().read_json::<serde_json::Value>().unwrap()["id"].as_str().unwrap().into()
    });
    let end = bytes.windows(2).position(|it| it == b"\n\n").unwrap_or(bytes.len());
    let (head, body) = (&bytes[..end], bytes.get(end + 2..).unwrap_or_default());
    let head = String::from_utf8_lossy(head).replace('@', &ID);
    let (start, headers) = head.split_once('\n').unwrap_or((&head, ""));
    // The server would rightly wait for the rest of such a body, and hang up on HTTP/2's preface.
    let is_http2 = bytes.windows(6).any(|it| it == b"PRI * ");
    if is_http2 || headers.to_lowercase().contains("transfer-encoding") {
        return false;
    }
    let lines = String::from_iter(headers.lines().map(|line| format!("{line}\r\n")));
    let length = body.len();
    let head =
        format!("{start} HTTP/1.1\r\nContent-Length: {length}\r\nHost: localhost\r\n{lines}\r\n");
    let (mut socket, mut status) = (TcpStream::connect(SERVER[0]).unwrap(), [0; 12]);
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    socket.write_all(&[head.as_bytes(), body].concat()).unwrap();
    socket.read_exact(&mut status).unwrap();
    assert_ne!(&status[9..], b"500");
    status[9] == b'2'
}

fn whole_messages(mut bytes: &[u8]) -> usize {
    let (mut count, mut has_begun) = (0, false);
    while let Some((size, rest)) = bytes.split_first_chunk() {
        let size = usize::from(u16::from_be_bytes(*size));
        count += usize::from(has_begun && size == 0);
        (has_begun, bytes) = (size > 0, rest.get(size..).unwrap_or_default());
    }
    count
}
