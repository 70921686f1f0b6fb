//! Making every Vulkan call in a child process, so that a driver's crash or hang ends only that process.
//!
//! The parent writes one request on each line of the child's input, and reads messages back.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
    mem::take,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{RunError, Settings, Unit, on_device::Session, process};
use crate::{
    device::{Device, DeviceError, Launch, PhysicalDevice},
    report::{FaultKind, Outcome},
};

/// Starts every message, since drivers print on standard output too.
const MARK: &str = "floatfold worker: ";

#[derive(Serialize, Deserialize)]
enum Request {
    List,
    /// The name guards against a list that has changed, as when a GPU is gone after a reset.
    Open {
        number: usize,
        name: String,
    },
    Run(Box<(Unit, Settings)>),
    /// With the folder that has the buffers, and their number.
    Launch(Box<Launch>, PathBuf, usize),
}

#[derive(Serialize, Deserialize)]
enum Message {
    /// The driver has control for this purpose, and any crash or delay is its own.
    Enter(String),
    Leave,
    /// What the unit has found so far.
    Progress(Box<Outcome>),
    Answer(Result<Answer, Failure>),
}

#[derive(Serialize, Deserialize)]
enum Answer {
    Devices(Vec<PhysicalDevice>),
    Opened,
    Launched,
    Outcome(Box<Outcome>),
}

/// Why a request has no answer. The worker is then of no more use.
#[derive(Serialize, Deserialize)]
pub(super) struct Failure {
    /// Absent if the driver is not to blame.
    pub fault: Option<FaultKind>,
    pub message: String,
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        let is_drivers = matches!(&error, RunError::Device(error @ DeviceError::Failed { .. })
            if !error.is_out_of_memory());
        Self { fault: is_drivers.then_some(FaultKind::Crash), message: error.to_string() }
    }
}

fn send(message: &Message) {
    // Without a parent to write to, the next read ends the worker.
    let _ = serde_json::to_string(message).map(|json| writeln!(io::stdout(), "\n{MARK}{json}"));
}

/// Makes a call into the driver. `purpose` follows "while" in a message.
pub(super) fn watched<T>(purpose: &str, call: impl FnOnce() -> T) -> T {
    send(&Message::Enter(purpose.into()));
    let result = call();
    send(&Message::Leave);
    result
}

/// Hands the parent what a unit has found, in case the next call does not return.
pub(super) fn save_progress(outcome: &mut Outcome) {
    // A plot is too large to send after each dispatch.
    let plot = outcome.plot.take();
    send(&Message::Progress(outcome.clone().into()));
    outcome.plot = plot;
}

/// The main function of a worker process: answers the requests on standard input until it ends.
///
/// # Errors
/// If a request cannot be read.
pub fn serve() -> Result<(), RunError> {
    // The parent kills this process, so nothing has to be destroyed, and a lost device cannot stall that.
    let session = Box::leak(Box::new(None));
    for line in io::stdin().lines() {
        let request = serde_json::from_str(&line?).map_err(io::Error::from)?;
        send(&Message::Answer(answer(request, session).map_err(Failure::from)));
    }
    Ok(())
}

fn answer(request: Request, session: &mut Option<Session>) -> Result<Answer, RunError> {
    match request {
        Request::List => Ok(Answer::Devices(watched("listing the devices", PhysicalDevice::all)?)),
        Request::Open { number, name } => {
            let device = watched("opening the device", || Device::open(number))?;
            let found = &session.insert(Session::new(device)).device.features().name;
            let changed = || RunError::Incomplete(format!("device {number} is now {found}"));
            (*found == name).then_some(Answer::Opened).ok_or_else(changed)
        }
        Request::Launch(launch, folder, count) => {
            let device = &session.as_ref().ok_or(DeviceError::NoDevice)?.device;
            super::dispatch::launch(device, &launch, &folder, count).map(|()| Answer::Launched)
        }
        Request::Run(work) => {
            let session = session.as_mut().ok_or(DeviceError::NoDevice)?;
            Ok(Answer::Outcome(session.run(&work.0, &work.1)?.into()))
        }
    }
}

/// The parent's end of a worker process.
pub(super) struct Worker {
    child: Child,
    messages: Receiver<Message>,
    errors: File,
    timeout: Duration,
    /// What the current unit has found so far.
    progress: Outcome,
}

impl Worker {
    pub fn start(command: &mut Command, timeout: Duration) -> io::Result<Self> {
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
        Ok(Self { child, messages, errors, timeout, progress: Outcome::default() })
    }

    pub fn list(&mut self) -> Result<Vec<PhysicalDevice>, Failure> {
        let Answer::Devices(devices) = self.ask(&Request::List)? else { unreachable!("it asked for a list") };
        Ok(devices)
    }

    pub fn open(&mut self, number: usize, name: &str) -> Result<(), Failure> {
        self.ask(&Request::Open { number, name: name.into() }).map(drop)
    }

    pub fn launch(&mut self, launch: Launch, folder: &Path, buffers: usize) -> Result<(), Failure> {
        self.ask(&Request::Launch(launch.into(), folder.into(), buffers)).map(drop)
    }

    /// Runs a unit. After an error, or an outcome with a fault, the worker is of no more use.
    pub fn run(&mut self, unit: &Unit, settings: &Settings) -> Result<Outcome, RunError> {
        self.progress = Outcome::default();
        match self.ask(&Request::Run((unit.clone(), settings.clone()).into())) {
            Ok(Answer::Outcome(outcome)) => Ok(*outcome),
            Ok(_) => unreachable!("it asked for an outcome"),
            Err(Failure { fault: Some(kind), message }) => {
                Ok(Outcome { fault: unit.fault(kind, message, settings).fault, ..take(&mut self.progress) })
            }
            Err(Failure { fault: None, message }) => Err(RunError::Incomplete(message)),
        }
    }

    fn ask(&mut self, request: &Request) -> Result<Answer, Failure> {
        let request = serde_json::to_string(request).map_err(|error| RunError::Io(error.into()))? + "\n";
        // A worker that has died is noticed below, with its message.
        let _ = self.child.stdin.as_mut().expect("it was piped").write_all(request.as_bytes());
        let mut in_driver = None;
        loop {
            match self.messages.recv_timeout(self.timeout) {
                Ok(Message::Enter(purpose)) => in_driver = Some(purpose),
                Ok(Message::Leave) => in_driver = None,
                Ok(Message::Progress(outcome)) => self.progress = *outcome,
                Ok(Message::Answer(answer)) => return answer,
                // A process that the driver started may hold the pipe of a dead worker open.
                Err(RecvTimeoutError::Timeout) if matches!(self.child.try_wait(), Ok(None)) => {
                    if let Some(purpose) = in_driver {
                        let message = format!("no answer within {:?} while {purpose}", self.timeout);
                        return Err(Failure { fault: Some(FaultKind::Hang), message });
                    }
                }
                Err(_) => return Err(self.death(in_driver)),
            }
        }
    }

    fn death(&mut self, in_driver: Option<String>) -> Failure {
        let Ok(Some(status)) = process::wait(&mut self.child, self.timeout) else {
            return Failure { fault: None, message: "the worker closed its output".into() };
        };
        let words = process::last_words(status, &mut self.errors);
        match in_driver {
            _ if process::was_killed(status) => Failure { fault: None, message: process::KILLED.into() },
            Some(purpose) => {
                Failure { fault: Some(FaultKind::Crash), message: format!("while {purpose}, {words}") }
            }
            None => Failure { fault: None, message: format!("the worker ended outside the driver, {words}") },
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        process::kill(&mut self.child);
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// Asks a shell script that plays the worker to open a device.
    fn open(script: &str) -> Result<(), Failure> {
        let script = format!("say() {{ echo \"{MARK}$1\"; }}; read -r request; {script}");
        Worker::start(Command::new("sh").args(["-c", &script]), Duration::from_millis(200))
            .unwrap()
            .open(0, "")
    }

    #[test]
    fn what_happens_outside_the_driver_is_not_blamed_on_it() {
        assert!(
            open(r#"sleep 0.5; echo driver chatter; say '{"Answer":{"Ok":"Opened"}}'; read -r end"#).is_ok()
        );
        let Err(Failure { fault, message }) = open("echo no memory >&2; exit 2") else { panic!("it opened") };
        assert!(fault.is_none() && message.contains("no memory"), "{message}");
    }
}
