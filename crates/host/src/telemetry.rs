//! The telemetry that the config asks for, which a program that embeds the host can leave out of its build.

use std::sync::Arc;

#[cfg(not(feature = "telemetry"))]
pub(crate) use absent::{Telemetry, Watch};
#[cfg(feature = "telemetry")]
pub(crate) use hostward_telemetry::{Telemetry, Watch};

use crate::{Error, Snapshot};

#[cfg(feature = "telemetry")]
pub(crate) fn open(snapshot: &Snapshot) -> Result<Option<Arc<Telemetry>>, Error> {
    Ok(Telemetry::new(&snapshot.config.telemetry, |value| snapshot.expand(value)))
}

/// Only the gateway serves metrics, so `metrics_token` asks nothing of such a program.
#[cfg(not(feature = "telemetry"))]
pub(crate) fn open(snapshot: &Snapshot) -> Result<Option<Arc<Telemetry>>, Error> {
    match snapshot.config.telemetry.otlp_url {
        None => Ok(None),
        Some(_) => Err(Error::Setting(
            "`[telemetry] otlp_url` is set, but this program was built without telemetry; turn on the `telemetry` \
             feature of the hostward crate"
                .into(),
        )),
    }
}

/// Types with no values, so that the request path reads the same in every build.
#[cfg(not(feature = "telemetry"))]
mod absent {
    use hostward_store::Record;
    use hostward_wire::json::Object;
    use hostward_wire::{Id, RpcError};

    pub(crate) enum Telemetry {}
    pub(crate) enum Watch {}

    impl Telemetry {
        pub(crate) fn watch(&self, _: &Object, _: Option<&Id>) -> Box<Watch> {
            match *self {}
        }

        pub(crate) fn metrics(&self) -> Option<String> {
            match *self {}
        }

        pub(crate) async fn shutdown(&self) {}
    }

    impl Watch {
        pub(crate) fn adopt(&mut self, _: &Record, _: &mut Object) {}
        pub(crate) fn sending(&mut self, _: &Record, _: &mut Object) {}
        pub(crate) fn heard(&mut self, _: Option<&hostward_client::Error>) {}
        pub(crate) fn answered(&mut self, _: Option<&RpcError>, _: bool) {}
        pub(crate) fn end(self, _: &Record, _: bool) {}
    }
}
