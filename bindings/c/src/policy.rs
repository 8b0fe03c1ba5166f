//! What to do with a message that the rules could not wholly inspect.

use std::{mem::MaybeUninit, time::Duration};

use tamis::{FailMode, Policy};

use crate::{
    pointers::{Text, required},
    rules::Rules,
    status::{Failure, Result, Status, free, guard, output},
};

fn change(policy: Option<&mut Policy>, with: impl FnOnce(Policy) -> Result<Policy>) -> Status {
    guard(|| {
        let policy = required!(policy);
        *policy = with(policy.clone())?;
        Ok(())
    })
}

/// A copy of `base` that shares its buffer limit, or the defaults if `base` is null.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_policy_new(
    base: Option<&Policy>,
    out: Option<&mut MaybeUninit<Box<Policy>>>,
) -> Status {
    output(out, || Ok(Box::new(base.cloned().unwrap_or_default())))
}

#[unsafe(no_mangle)]
pub extern "C" fn tamis_policy_free(policy: Option<Box<Policy>>) {
    free(policy);
}

/// Whether inspections report verdicts without applying them; not by default.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_policy_set_detect_only(policy: Option<&mut Policy>, yes: bool) -> Status {
    change(policy, |it| Ok(it.detect_only(yes)))
}

/// Whether a kind of failure is refused or passed. By default "invalid_host", "partial_request" and
/// "internal_error" are refused, and "partial_response" is passed.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_policy_set_refuses(
    policy: Option<&mut Policy>,
    failure: Text<'_>,
    yes: bool,
) -> Status {
    let mode = if yes { FailMode::Refuse } else { FailMode::Pass };
    change(policy, |it| match failure.get("failure")? {
        "invalid_host" => Ok(it.invalid_host(mode)),
        "partial_request" => Ok(it.partial_request(mode)),
        "partial_response" => Ok(it.partial_response(mode)),
        "internal_error" => Ok(it.internal_error(mode)),
        other => Err(Failure::invalid(format!("a policy has no setting {other:?}"))),
    })
}

/// How long a held body may pause, or lag behind 1 KiB a second; 30 seconds by default.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_policy_set_body_timeout(
    policy: Option<&mut Policy>,
    milliseconds: u64,
) -> Status {
    change(policy, |it| Ok(it.body_timeout(Duration::from_millis(milliseconds))))
}

/// How many bytes the bodies of all inspections may take together; 256 MiB by default.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_policy_set_buffer_limit(
    policy: Option<&mut Policy>,
    bytes: usize,
) -> Status {
    change(policy, |it| Ok(it.buffer_limit(bytes)))
}

/// Replaces the policy by which these rules refuse what they cannot inspect.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_set_policy(
    rules: Option<&mut Rules>,
    policy: Option<&Policy>,
) -> Status {
    guard(|| {
        let set = &mut required!(rules).set;
        *set = set.clone().with_policy(required!(policy).clone());
        Ok(())
    })
}
