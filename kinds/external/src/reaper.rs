//! Runs a program under a parent process that ends all of the program's descendants.
//!
//! A process group misses those that start a session of their own, and an owner that is killed
//! cannot clean up. So each program gets a reaper: a fork of the owner that adopts the program's
//! orphans, and kills them once the program exits or the socket to the owner closes. It is a bare
//! fork because the owner may be any program, such as a Python interpreter.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;
use std::{mem, ptr};

use libc::{c_int, pid_t};

/// How long a program has to exit once it is asked to, or has closed its connection.
pub const GRACE: Duration = Duration::from_secs(2);

/// A program with all that it starts. Dropping it ends them.
pub struct ProcessTree {
    reaper: Child,
    /// A byte sent here asks the program to exit. The reaper answers with the wait status.
    control: UnixStream,
    status: Option<ExitStatus>,
}

impl ProcessTree {
    /// Starts a program. When it ends, `socket` and the folder that holds it are removed.
    pub fn spawn(mut command: Command, socket: &Path) -> io::Result<Self> {
        let (control, reapers_end) = UnixStream::pair()?;
        let c_path = |path: &Path| CString::new(path.as_os_str().as_bytes());
        let paths = [c_path(socket)?, c_path(socket.parent().unwrap_or(socket))?];
        // The terminal's signals are for the owner alone, which then ends the program in order.
        command.process_group(0);
        // SAFETY: `fork_reaper` allocates nothing, takes no lock and cannot panic.
        unsafe { command.pre_exec(move || fork_reaper(reapers_end.as_raw_fd(), &paths)) };
        Ok(Self { reaper: command.spawn()?, control, status: None })
    }

    /// How the program ended, if it has after at most this long.
    pub fn exit_status(&mut self, wait: Duration) -> Option<ExitStatus> {
        if self.status.is_none() {
            // A socket takes a timeout of zero for none.
            self.control.set_read_timeout(Some(wait.max(Duration::from_micros(1)))).ok()?;
            let mut status = [0; size_of::<c_int>()];
            self.control.read_exact(&mut status).ok()?;
            self.status = Some(ExitStatus::from_raw(c_int::from_ne_bytes(status)));
        }
        self.status
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        if self.status.is_none() && self.control.write_all(&[0]).is_ok() {
            self.exit_status(GRACE);
        }
        let _ = self.control.shutdown(std::net::Shutdown::Both);
        let _ = self.reaper.wait();
    }
}

/// Forks, and returns only in the child, which goes on to become the program.
///
/// # Safety
///
/// It must be called between `fork` and `exec`. Like all below, it makes only system calls.
unsafe fn fork_reaper(control: RawFd, [socket, folder]: &[CString; 2]) -> io::Result<()> {
    unsafe {
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        // The owner's signal handlers must not run in the reaper.
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &all, &mut before);
        libc::signal(libc::SIGCHLD, wake as extern "C" fn(c_int) as libc::sighandler_t);
        let program = libc::fork();
        if program < 0 {
            return Err(io::Error::last_os_error());
        }
        if program == 0 {
            libc::setpgid(0, 0);
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::sigprocmask(libc::SIG_SETMASK, &before, ptr::null_mut());
            return Ok(());
        }
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_NAME, c"reaper".as_ptr());
        libc::setpgid(program, program);
        libc::dup2(control, 0);
        close_all_but_stdin();

        watch(program);
        libc::kill(-program, libc::SIGKILL);
        libc::kill(program, libc::SIGKILL);
        let mut status = 0;
        libc::waitpid(program, &mut status, 0);
        kill_orphans();
        libc::unlink(socket.as_ptr());
        libc::rmdir(folder.as_ptr());
        libc::write(0, (&raw const status).cast(), size_of::<c_int>());
        libc::_exit(0)
    }
}

/// A signal ends a wait only if it has a handler.
extern "C" fn wake(_signal: c_int) {}

/// The owner's sockets and pipes must close when the owner ends.
unsafe fn close_all_but_stdin() {
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, 1, c_int::MAX, 0) == 0 {
            return;
        }
        for descriptor in 1..libc::getdtablesize() {
            libc::close(descriptor);
        }
    }
}

/// Returns when the program has exited or the owner has hung up.
///
/// The program is not reaped here, so that its id cannot pass to another process.
unsafe fn watch(program: pid_t) {
    unsafe {
        let mut all_but_sigchld = mem::zeroed();
        libc::sigfillset(&mut all_but_sigchld);
        libc::sigdelset(&mut all_but_sigchld, libc::SIGCHLD);
        loop {
            let mut exited: libc::siginfo_t = mem::zeroed();
            libc::waitid(
                libc::P_ALL,
                0,
                &mut exited,
                libc::WEXITED | libc::WNOHANG | libc::WNOWAIT,
            );
            if exited.si_pid() == program {
                return;
            }
            if exited.si_pid() != 0 {
                libc::waitpid(exited.si_pid(), ptr::null_mut(), 0);
                continue;
            }
            let (mut readable, none) = (mem::zeroed(), ptr::null_mut());
            libc::FD_SET(0, &mut readable);
            if libc::pselect(1, &mut readable, none, none, ptr::null(), &all_but_sigchld) > 0 {
                if libc::read(0, [0_u8].as_mut_ptr().cast(), 1) != 1 {
                    return;
                }
                libc::kill(-program, libc::SIGTERM);
            }
        }
    }
}

/// Kills one child after another. Each leaves its own children to the reaper, until none is left.
unsafe fn kill_orphans() {
    /// Only Linux has it, and only there are orphans adopted.
    const CHILDREN: &CStr = c"/proc/thread-self/children";
    unsafe {
        loop {
            let mut text = [0_u8; 4096];
            let file = libc::open(CHILDREN.as_ptr(), libc::O_RDONLY);
            let length = libc::read(file, text.as_mut_ptr().cast(), text.len());
            libc::close(file);
            // Each id ends with a space, so one that was cut short is left for the next pass.
            let words = text[..length.max(0) as usize].split_inclusive(|&byte| byte == b' ');
            let ids = words.filter_map(|word| str::from_utf8(word).ok()?.strip_suffix(' '));
            let children = ids.filter_map(|id| id.parse::<pid_t>().ok());
            let killed = children.filter(|&child| libc::kill(child, libc::SIGKILL) == 0).count();
            if killed == 0 {
                return;
            }
            for _ in 0..killed {
                libc::wait(ptr::null_mut());
            }
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::path::PathBuf;

    use super::*;

    /// Starts a script whose grandchild is in another session, and returns its `/proc` folder.
    fn with_daemon(then: &str) -> (ProcessTree, PathBuf) {
        let (output, writer) = io::pipe().unwrap();
        let mut command = Command::new("sh");
        let daemon = "setsid sh -c 'env -i sleep 600 & echo $!; wait'";
        command.args(["-c", &format!("{daemon} | {{ read id; echo $id; {then}; }} & wait")]);
        command.stdout(writer);
        let tree = ProcessTree::spawn(command, Path::new("/nonexistent/socket")).unwrap();
        let id = BufReader::new(output).lines().next().unwrap().unwrap();
        (tree, Path::new("/proc").join(id))
    }

    #[test]
    fn descendants_end_with_the_owner() {
        let (tree, daemon) = with_daemon("sleep 600");
        assert!(daemon.exists());
        drop(tree);
        assert!(!daemon.exists());
    }

    #[test]
    fn descendants_end_with_the_program_whose_status_is_reported() {
        let (mut tree, daemon) = with_daemon("kill -s USR1 $$");
        let status = tree.exit_status(Duration::from_secs(200)).unwrap();
        assert_eq!(status.signal(), Some(libc::SIGUSR1));
        assert!(!daemon.exists());
    }
}
