//! Building the examples, and talking to them while they run.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use enet_c_tests::{compile, paths};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// The C examples, built with stock's headers and library as any shipped program is.
static HELLO: LazyLock<PathBuf> = LazyLock::new(|| build("hello"));
static ECHO: LazyLock<PathBuf> = LazyLock::new(|| build("echo"));
static NETWORK_THREAD: LazyLock<PathBuf> = LazyLock::new(|| build("network_thread"));

fn build(name: &str) -> PathBuf {
    let (program, source) =
        (paths::scratch("examples").join(name), paths::root().join(format!("examples/{name}.c")));
    compile(&program, [&source, Path::new("-I"), &paths::reference_include(), &paths::reference_library()]);
    program
}

fn command(program: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments).env_clear().env("LD_LIBRARY_PATH", paths::reference_dir());
    command
}

pub fn c_hello(arguments: &[&str]) -> Command {
    let mut command = command(&HELLO, arguments);
    command.env("LD_PRELOAD", paths::our_library());
    command
}

pub fn c_network_thread(arguments: &[&str]) -> Command {
    let mut command = command(&NETWORK_THREAD, arguments);
    command.env("LD_PRELOAD", paths::our_library());
    command
}

pub fn c_echo(library: &Path, arguments: &[&str]) -> Command {
    let mut command = command(&ECHO, arguments);
    command.env("LD_PRELOAD", library);
    command
}

pub fn rust(name: &str, arguments: &[&str]) -> Command {
    command(&paths::rust_example(name), arguments)
}

/// What `command`, which must end with `status`, writes to standard output and to standard error.
#[track_caller]
pub fn finish(command: &mut Command, status: i32) -> (String, String) {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{command:?}: {output:?}");
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// A program that runs until it is dropped.
pub struct Running {
    child: Child,
    lines: Receiver<String>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { child, lines }
    }

    /// Starts a server, and gives the last word of its first line: where it listens.
    pub fn serve(command: &mut Command) -> (Self, String) {
        let server = Self::start(command);
        let place = server.line().rsplit(' ').next().unwrap().into();
        (server, place)
    }

    #[track_caller]
    pub fn line(&self) -> String {
        self.lines.recv_timeout(PATIENCE).expect("the program prints another line")
    }

    pub fn type_line(&mut self, line: impl AsRef<[u8]>) {
        self.child.stdin.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    /// Ends the input, after which the program must succeed.
    pub fn leave(mut self) {
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
