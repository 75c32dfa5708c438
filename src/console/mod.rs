//! The local web console: pages rendered from the archive's operations.
//!
//! [`Server`] listens, `access` decides who is let in, `routes` picks one of the `pages`, and `html` holds
//! what those share. A change passes through `once`, and a long one becomes one of the `jobs`.
//! Each request opens the archive on a blocking thread, and nothing of it outlives the answer.

mod access;
mod edits;
mod html;
mod jobs;
mod once;
mod pages;
mod reply;
mod request;
mod routes;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::extract::{Form, FromRequest, State};
use axum::http::StatusCode;
use axum::response::Response;

use self::access::{Access, Verdict};
use self::jobs::{Jobs, Loads};
use self::once::Answered;
use self::request::Request;
use crate::config::DataFolder;
use crate::platform;

pub struct Server {
    listener: TcpListener,
    console: Arc<Console>,
}

/// What all requests share.
struct Console {
    folder: DataFolder,
    access: Access,
    jobs: Arc<Jobs>,
    loads: Arc<Loads>,
    answered: Answered,
    last_used: Mutex<Instant>,
}

impl Server {
    /// Port 0 takes any free one.
    pub fn bind(folder: DataFolder, port: u16) -> Result<Self> {
        folder.prepare()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on port {port}; give another --port, or none"))?;
        listener.set_nonblocking(true)?;
        let access = Access::new(listener.local_addr()?.port())?;
        let (jobs, last_used) = (Arc::new(Jobs::new(&folder)), Mutex::new(Instant::now()));
        let console =
            Console { folder, access, jobs, loads: Arc::default(), answered: Answered::default(), last_used };
        Ok(Self { listener, console: Arc::new(console) })
    }

    pub fn port(&self) -> u16 {
        self.console.access.port
    }

    /// The console's URL, including the secret token.
    pub fn address(&self) -> String {
        self.console.access.address()
    }

    /// Opens the console in a browser, and returns whether one could be started.
    pub fn open_in_browser(&self) -> bool {
        platform::open_in_browser(&self.console.access.launch_address()).is_ok()
    }

    /// Serves until nothing has been asked, and no work has run, for `idle`.
    pub fn run(self, idle: Duration) -> Result<()> {
        let Self { listener, console } = self;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let router = axum::Router::new().fallback(answer).with_state(console.clone());
            tokio::select! {
                served = axum::serve(tokio::net::TcpListener::from_std(listener)?, router) => Ok(served?),
                () = console.idle_for(idle) => Ok(()),
            }
        })
    }
}

impl Console {
    fn touch(&self) {
        *locked(&self.last_used) = Instant::now();
    }

    async fn idle_for(&self, idle: Duration) {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            if !self.jobs.running().is_empty() || !self.loads.is_empty() {
                self.touch();
            } else if locked(&self.last_used).elapsed() >= idle {
                return;
            }
        }
    }
}

async fn answer(State(console): State<Arc<Console>>, request: axum::extract::Request) -> Response {
    let path = match console.access.judge(&request) {
        Verdict::Admit { path } => path,
        Verdict::Answer(response) => return reply::hardened(response),
    };
    console.touch();
    let method = request.method().clone();
    let response = match Form::from_request(request, &()).await {
        Ok(Form(fields)) => {
            let respond = move || routes::respond(&path, &Request::new(&console, method, fields));
            tokio::task::spawn_blocking(respond).await.unwrap_or_else(|_| {
                reply::text(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "This page failed; `summa verify` checks the archive.",
                )
            })
        }
        Err(refusal) => reply::text(refusal.status(), &refusal.body_text()),
    };
    reply::hardened(response)
}

/// Locks the mutex even if it is poisoned, so that a panic in one request does not break the others.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
