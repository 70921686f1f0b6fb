//! Running units in a child process, so that a driver's crash or hang ends only that process.
//!
//! The parent writes one request on each line of the child's input, and reads messages back.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
};

use serde::{Deserialize, Serialize};

use super::{RunError, Settings, Unit, on_device, process::last_words};
use crate::device::{Device, DeviceError};
use crate::report::{FaultKind, Outcome};

/// Starts every message, since drivers print on standard output too.
const MARK: &str = "floatfold worker: ";

#[derive(Serialize, Deserialize)]
enum Message {
    /// The driver has control, and any crash or delay is its own.
    Enter,
    Leave,
    /// A Vulkan command failed.
    Failed(String),
    Done(Box<Outcome>),
}

fn send(message: &Message) {
    // Without a parent to write to, the next read ends the worker.
    let _ = serde_json::to_string(message).map(|json| writeln!(io::stdout(), "\n{MARK}{json}"));
}

/// Makes a call into the driver.
pub(super) fn watched<T>(call: impl FnOnce() -> T) -> T {
    send(&Message::Enter);
    let result = call();
    send(&Message::Leave);
    result
}

/// The main function of a worker process: runs the requests on standard input until it ends.
///
/// # Errors
/// If the device cannot be opened, or a request cannot be read or run.
pub fn serve(device: usize) -> Result<(), RunError> {
    let (mut device, mut kept) = (Device::open(device)?, None);
    for line in io::stdin().lines() {
        let (unit, settings): (Unit, Settings) = serde_json::from_str(&line?).map_err(io::Error::from)?;
        send(&match on_device::run(&mut device, &mut kept, &unit, &settings) {
            Ok(outcome) => Message::Done(outcome.into()),
            Err(RunError::Device(error @ DeviceError::Failed { .. })) => Message::Failed(error.to_string()),
            Err(error) => return Err(error),
        });
    }
    Ok(())
}

/// The parent's end of a worker process.
pub(super) struct Worker {
    child: Child,
    messages: Receiver<Message>,
    errors: File,
}

impl Worker {
    pub fn start(command: &mut Command) -> Result<Self, RunError> {
        let errors = tempfile::tempfile()?;
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone()?).spawn()?;
        let output = BufReader::new(child.stdout.take().expect("it was piped"));
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let parse = |line: Vec<u8>| serde_json::from_slice(line.strip_prefix(MARK.as_bytes())?).ok();
            output
                .split(b'\n')
                .map_while(Result::ok)
                .filter_map(parse)
                .try_for_each(|message| sender.send(message))
        });
        Ok(Self { child, messages, errors })
    }

    /// Runs a unit. After an outcome with a fault, the worker is of no more use.
    pub fn run(&mut self, unit: &Unit, settings: &Settings) -> Result<Outcome, RunError> {
        let request = serde_json::to_string(&(unit, settings)).map_err(io::Error::from)? + "\n";
        // A worker that has died is noticed below, with its message.
        let _ = self.child.stdin.as_mut().expect("it was piped").write_all(request.as_bytes());
        let mut in_driver = false;
        loop {
            match self.messages.recv_timeout(settings.timeout) {
                Ok(Message::Enter) => in_driver = true,
                Ok(Message::Leave) => in_driver = false,
                Ok(Message::Done(outcome)) => return Ok(*outcome),
                Ok(Message::Failed(error)) => return Ok(unit.fault(FaultKind::Crash, error, settings)),
                Err(RecvTimeoutError::Timeout) if in_driver => return Ok(unit.hang(settings)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    let message = last_words(self.child.wait()?, &mut self.errors);
                    let crash = in_driver.then(|| unit.fault(FaultKind::Crash, message.clone(), settings));
                    return crash.ok_or_else(|| RunError::Worker { test: unit.test.to_string(), message });
                }
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::validate::{Plan, Selection, Target};

    /// Runs the tests of IAdd on a shell script that plays the worker.
    fn run(script: &str) -> Result<Vec<Outcome>, RunError> {
        let selection =
            Selection { ops: vec![crate::eval::Op::IAdd], ty: "u32x2".parse().ok(), ..Selection::default() };
        let plan: Plan = selection.plan(None);
        let script = format!("say() {{ echo \"{MARK}$1\"; }}; while read -r unit; do {script}; done");
        let target = Target::Device { program: "sh".into(), arguments: vec!["-c".into(), script] };
        let timeout = Duration::from_secs(1);
        let settings = Settings {
            like_cts: false,
            maintenance8: false,
            plots: false,
            timeout,
            command_tail: String::new(),
        };
        let mut outcomes = Vec::new();
        plan.run(&[0, 1], &target, &settings, 1, |_, outcome| {
            outcomes.push(outcome);
            Ok::<_, RunError>(())
        })?;
        Ok(outcomes)
    }

    const ENTER: &str = r#"say '"Enter"'"#;
    const FINISH: &str = r#"echo driver chatter; say '"Leave"'; say '{"Done":{"unfolded":7}}'"#;

    #[test]
    fn the_run_goes_on_after_a_fault_in_the_driver() {
        for (action, kind, message) in [
            ("echo assertion failed >&2; kill -SEGV $$", FaultKind::Crash, "assertion failed"),
            (r#"say '{"Failed":"device lost"}'"#, FaultKind::Crash, "device lost"),
            ("exec sleep 100", FaultKind::Hang, "no answer"),
        ] {
            let outcomes =
                run(&format!("{ENTER}; case $unit in *source=constant*) {action};; esac; {FINISH}")).unwrap();
            let fault = outcomes[0].fault.as_ref().unwrap();
            assert!(fault.kind == kind && fault.message.contains(message), "{fault:?}");
            assert_eq!(outcomes[1], Outcome { unfolded: 7, ..Outcome::default() });
        }
    }

    #[test]
    fn what_happens_outside_the_driver_is_not_blamed_on_it() {
        let slow = run(&format!("case $unit in *source=constant*) sleep 1.2;; esac; {FINISH}")).unwrap();
        assert!(slow.iter().all(|outcome| outcome.fault.is_none()));
        let error = run("echo out of memory >&2; exit 2").unwrap_err();
        assert!(error.to_string().contains("out of memory"), "{error}");
    }
}
