//! The status report, which one watch keeps current for all open pages.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use flotilla_inspect::{
    HubReader,
    status::{self, StatusReport},
};
use tokio::{sync::watch, time::sleep};

const RETRY: Duration = Duration::from_secs(2);
/// The watch reports every 5 seconds, unless a request to the hub hangs.
const SILENCE: Duration = Duration::from_secs(15);

/// A report and when it was made, or why there is none. `None` until the first attempt has ended.
type Latest = Option<Result<(Arc<StatusReport>, Instant), String>>;

#[derive(Default)]
pub(crate) struct Feed(watch::Sender<Latest>);

/// One page's place in the feed.
pub(crate) struct Reports {
    feed: watch::Receiver<Latest>,
    /// What the feed held before the page was last read.
    seen: Latest,
}

impl Feed {
    pub(crate) async fn run(&self, hub: &HubReader, namespace: Option<&str>) -> Infallible {
        loop {
            let publish = |report| {
                self.0.send_replace(Some(Ok((Arc::new(report), Instant::now()))));
                Ok(())
            };
            if let Err(error) = status::watch(hub, namespace, publish).await {
                self.0.send_replace(Some(Err(format!("{error:#}"))));
            }
            sleep(RETRY).await;
        }
    }

    /// Why nothing that the hub has said may still be true.
    pub(crate) fn doubt(&self) -> Option<String> {
        match self.0.borrow().as_ref()? {
            Err(error) => Some(error.clone()),
            Ok((_, made)) if made.elapsed() > SILENCE => Some("the hub has stopped answering".into()),
            Ok((report, _)) => report.lacks_manager.then(|| "no manager is running".into()),
        }
    }

    pub(crate) fn reports(&self) -> Reports {
        Reports { feed: self.0.subscribe(), seen: self.0.borrow().clone() }
    }
}

impl Reports {
    pub(crate) async fn latest(&mut self) -> Result<Arc<StatusReport>> {
        let latest = self.feed.wait_for(Option::is_some).await?.clone();
        latest.unwrap_or(Err(String::new())).map(|(report, _)| report).map_err(|error| anyhow!(error))
    }

    pub(crate) async fn changed(&mut self) {
        // The feed outlives every page.
        let _ = self.feed.changed().await;
    }

    /// Waits until `part` of the report changes.
    pub(crate) async fn changed_in<T: PartialEq>(&mut self, part: impl Fn(&StatusReport) -> T) {
        let of = |latest: &Latest| latest.as_ref()?.as_ref().ok().map(|(it, _)| (it.lacks_manager, part(it)));
        let before = of(&self.seen);
        self.seen = self.feed.wait_for(|latest| of(latest) != before).await.ok().and_then(|latest| latest.clone());
    }
}
