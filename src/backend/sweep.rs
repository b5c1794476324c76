//! What it takes for a change to reach every key that a scan has found.

use crate::model::{Bytes, Kind, Request};
use crate::target::{Servers, Target};

/// A pool without its hash, which would lead past a copy that lies on another node than its own.
/// `None` where the target reaches every key as it is.
pub fn on_every_node(target: &Target) -> Option<Target> {
    let Servers::Pool { members, placement: Some(_) } = &target.servers else { return None };
    let servers = Servers::Pool { members: members.clone(), placement: None };
    Some(Target { servers, ..target.clone() })
}

/// As few requests as the target will take for deleting the keys.
pub fn unlink(keys: Vec<Bytes>, target: &Target) -> Vec<Request> {
    // A cluster's node under --node refuses keys of several slots in one command.
    let takes_many = target.kind == Kind::Redis && !matches!(target.servers, Servers::Node(_));
    if takes_many && !keys.is_empty() {
        return vec![Request::Unlink(keys)];
    }
    keys.into_iter().map(|key| Request::Unlink(vec![key])).collect()
}
