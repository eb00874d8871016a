//! What the chat and the game share: the command line, typed lines, and text that is safe to show.

use std::io::{BufRead, stdin};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, TryRecvError};

use enet::{Config, Delivery, Host, PeerId};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// The longest line that a server takes, in bytes.
pub const LONGEST_LINE: usize = 1000;

/// Runs `program` on the command line's arguments, and reports its error.
pub fn run(program: impl FnOnce(&[&str]) -> Outcome) -> ExitCode {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    let outcome = program(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

pub fn listen(address: &str) -> Outcome<Host> {
    let host = Host::server(enet::net::lookup(address)?[0], Config::default())?;
    println!("listening on {}", host.local_address()?);
    Ok(host)
}

/// Anyone's bytes as one line of text, which cannot command a terminal or turn the writing around.
pub fn clean(bytes: &[u8]) -> String {
    let is_command =
        |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let text = String::from_utf8_lossy(bytes);
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace(is_command, "\u{FFFD}")
}

/// Standard input. Reading it blocks, so a thread does that, and wakes the host for each line.
pub struct Keyboard(Receiver<Vec<u8>>);

impl Keyboard {
    pub fn new(host: &Host) -> Self {
        let (waker, (sender, receiver)) = (host.waker(), mpsc::channel());
        std::thread::spawn(move || {
            for line in stdin().lock().split(b'\n').map_while(Result::ok) {
                // These fail only once the host is gone, and the program with it.
                let _ = sender.send(line);
                let _ = waker.wake();
            }
            drop(sender);
            let _ = waker.wake();
        });
        Self(receiver)
    }

    /// Sends `server` the lines typed since the last call, and leaves at the end of the input.
    pub fn forward(&self, host: &mut Host, server: PeerId, channel: u8) -> Outcome {
        let mut server = host.peer(server)?;
        while server.state() == enet::PeerState::Connected {
            match self.0.try_recv() {
                Ok(line) if line.len() > LONGEST_LINE => eprintln!("not sent: over {LONGEST_LINE} bytes"),
                Ok(line) => server.send(channel, Delivery::Reliable, line)?,
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => return Ok(server.disconnect_later(0)?),
            }
        }
        Ok(())
    }
}
