//! A Chat Completions server on loopback, which answers every request with one ticket.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

pub const LATENCY: Duration = Duration::from_millis(100);

/// Its threads last until the command ends.
pub struct Server {
    pub url: String,
    pub tally: Arc<Mutex<Tally>>,
}

#[derive(Default)]
pub struct Tally {
    first_request: Option<Instant>,
    /// From the first request to the last reply.
    pub busy: Duration,
    pub refused: u32,
    in_flight: u32,
    pub most_in_flight: u32,
    /// The rate is limited by a bucket that holds a second's requests. This is when it is full again.
    full_at: Option<Instant>,
}

impl Tally {
    fn admits(&mut self, limit: Option<u32>) -> bool {
        let (now, second) = (Instant::now(), Duration::from_secs(1));
        self.first_request.get_or_insert(now);
        let Some(limit) = limit else { return true };
        let full_at = self.full_at.unwrap_or(now).max(now) + second / limit;
        let has_room = full_at <= now + second;
        match has_room {
            true => self.full_at = Some(full_at),
            false => self.refused += 1,
        }
        has_room
    }

    fn begin_reply(&mut self) {
        self.in_flight += 1;
        self.most_in_flight = self.most_in_flight.max(self.in_flight);
    }

    fn end_reply(&mut self) {
        self.in_flight -= 1;
        self.busy = self.first_request.map_or(Duration::ZERO, |first| first.elapsed());
    }
}

impl Server {
    pub fn start(limit: Option<u32>) -> io::Result<Server> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (url, tally) = (format!("http://{}/v1", listener.local_addr()?), Arc::default());
        let shared = Arc::clone(&tally);
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let tally = Arc::clone(&shared);
                std::thread::spawn(move || serve(&socket, &tally, limit));
            }
        });
        Ok(Server { url, tally })
    }
}

fn serve(mut socket: &TcpStream, tally: &Mutex<Tally>, limit: Option<u32>) -> io::Result<()> {
    let customer = json!({ "name": "Ada", "seats": 3 });
    let ticket = json!({ "lane": "Outage", "urgency": 4, "summary": "Nothing loads", "tags": ["web"], "customer": customer });
    let message = json!({ "role": "assistant", "content": ticket.to_string() });
    let completion = json!({
        "id": "chat-1", "object": "chat.completion", "created": 1, "model": "m",
        "choices": [{ "index": 0, "message": message, "finish_reason": "stop" }],
        "usage": { "prompt_tokens": 90, "completion_tokens": 30, "total_tokens": 120 },
    });
    let answer = |head: &str, body: String| {
        let length = body.len();
        format!(
            "HTTP/1.1 {head}\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n{body}"
        )
    };
    let refusal = json!({ "error": { "message": "Slow down", "code": "rate_limit_exceeded" } });
    let refusal = answer("429 Too Many Requests\r\nretry-after: 1", refusal.to_string());
    let completion = answer("200 OK", completion.to_string());
    socket.set_nodelay(true)?;
    let mut reader = BufReader::new(socket);
    loop {
        let mut head = String::new();
        while reader.read_line(&mut head)? > 2 {}
        let head = head.to_lowercase();
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let Some(length) = length else { return Ok(()) };
        io::copy(&mut reader.by_ref().take(length), &mut io::sink())?;
        if !tally.lock().unwrap().admits(limit) {
            socket.write_all(refusal.as_bytes())?;
            continue;
        }
        tally.lock().unwrap().begin_reply();
        std::thread::sleep(LATENCY);
        tally.lock().unwrap().end_reply();
        socket.write_all(completion.as_bytes())?;
    }
}
