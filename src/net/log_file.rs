//! Writing lines in a way that neither blocks the program nor ends it.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

/// Standard error, or a file that is appended to.
#[derive(Default)]
pub struct LogFile {
    file: Option<File>,
    /// Whether the last line was cut short, by a full disk for example.
    is_amid_line: bool,
}

impl LogFile {
    pub fn append_to(path: &Path) -> io::Result<Self> {
        let file = system::open(OpenOptions::new().append(true).create(true), path)?;
        Ok(Self { file: Some(file), is_amid_line: false })
    }

    /// Writes `line` and its newline in one piece, so that threads and processes do not mix theirs. False if there
    /// was no room for it.
    pub fn write_line(&mut self, line: &str) -> bool {
        let text = [if self.is_amid_line { "\n" } else { "" }, line, "\n"].concat();
        let written = system::write(self.file.as_ref(), text.as_bytes()).unwrap_or(0);
        if let Some(&last) = text.as_bytes()[..written].last() {
            self.is_amid_line = last != b'\n';
        }
        written == text.len()
    }
}

#[cfg(unix)]
mod system {
    use std::io::IsTerminal;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    use std::{mem, ptr};

    use super::*;

    /// What a write raises when nobody reads the pipe, and when the file has reached `ulimit -f`.
    const FATAL_SIGNALS: [libc::c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];

    pub fn open(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
        if has_borrowed_rights() {
            return Err(io::Error::other("the program has more rights than the user who started it"));
        }
        options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
    }

    /// Games are often setgid for their score files, and must not write wherever the environment says.
    fn has_borrowed_rights() -> bool {
        // SAFETY: these calls take no pointers.
        unsafe {
            #[cfg(target_os = "linux")]
            return libc::getauxval(libc::AT_SECURE) != 0;
            #[cfg(not(target_os = "linux"))]
            return libc::getuid() != libc::geteuid() || libc::getgid() != libc::getegid();
        }
    }

    pub fn write(file: Option<&File>, bytes: &[u8]) -> io::Result<usize> {
        // Standard error is shared, so it must stay blocking. A pipe that `poll` calls writable has room for a
        // line, but a terminal may not. Linux can open that a second time.
        let reopens = cfg!(target_os = "linux") && file.is_none() && io::stderr().is_terminal();
        let terminal =
            reopens.then(|| open(OpenOptions::new().write(true), "/proc/self/fd/2".as_ref()).ok()).flatten();
        let fd = file.or(terminal.as_ref()).map_or(libc::STDERR_FILENO, File::as_raw_fd);
        let mut watched = libc::pollfd { fd, events: libc::POLLOUT, revents: 0 };
        // SAFETY: one valid entry.
        if unsafe { libc::poll(&mut watched, 1, 0) } == 0 {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        without_fatal_signals(|| {
            // SAFETY: the bytes are readable.
            let written = unsafe { libc::write(fd, bytes.as_ptr().cast(), bytes.len()) };
            usize::try_from(written).map_err(|_| io::Error::last_os_error())
        })
    }

    /// Holds those signals back during `write`, and discards what it raised. The program's handlers stay as they are.
    fn without_fatal_signals(write: impl FnOnce() -> io::Result<usize>) -> io::Result<usize> {
        let (mut before, pending_before) = (set_of(&[]), pending_signals());
        // SAFETY: all the sets are initialised. `sigwait` returns at once, since its signal is pending.
        unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &set_of(&FATAL_SIGNALS), &mut before);
            let outcome = write();
            for signal in FATAL_SIGNALS.into_iter().filter(|_| outcome.is_err()) {
                if libc::sigismember(&pending_signals(), signal) > libc::sigismember(&pending_before, signal)
                {
                    libc::sigwait(&set_of(&[signal]), &mut 0);
                }
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
            outcome
        }
    }

    fn set_of(signals: &[libc::c_int]) -> libc::sigset_t {
        // SAFETY: a set is plain integers, and the calls write only to it.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigemptyset(&mut set);
            signals.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
            set
        }
    }

    fn pending_signals() -> libc::sigset_t {
        let mut set = set_of(&[]);
        // SAFETY: the call writes only to the set.
        unsafe { libc::sigpending(&mut set) };
        set
    }
}

/// Windows raises no signals, but cannot say whether a pipe or a console has room.
#[cfg(not(unix))]
mod system {
    use std::io::Write;

    use super::*;

    pub fn open(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
        options.open(path)
    }

    pub fn write(file: Option<&File>, bytes: &[u8]) -> io::Result<usize> {
        match file {
            Some(mut file) => file.write(bytes),
            None => io::stderr().write(bytes),
        }
    }
}
