//! The service.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use http::{Request, Response, request::Parts};
use tamis::{Inspection, Policy, SharedRules};
use tower_service::Service;

use crate::{
    body::Body,
    driver::{Driver, Shared},
    messages::request_of,
};

pub(crate) type Describe = dyn Fn(&Parts, &mut tamis::Request) + Send + Sync;

/// A service behind firewall rules. [`FirewallLayer`](crate::FirewallLayer) makes one.
#[derive(Clone, derive_more::Debug)]
#[debug("Firewall({inner:?})")]
pub struct Firewall<S> {
    pub(crate) inner: S,
    pub(crate) settings: Arc<Settings>,
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub rules: SharedRules,
    pub policy: Policy,
    pub describe: Option<Arc<Describe>>,
    pub shared: Arc<Shared>,
}

impl Settings {
    fn driver(&self, head: &Parts) -> Driver {
        let mut request = request_of(head);
        if let Some(describe) = &self.describe {
            describe(head, &mut request);
        }
        let rules = self.rules.current().with_policy(self.policy.clone());
        Driver::new(self.shared.clone(), Inspection::new(rules, request))
    }
}

impl<S, In, Out> Service<Request<In>> for Firewall<S>
where
    S: Service<Request<Body<In>>, Response = Response<Out>> + Clone + Send + 'static,
    S::Future: Send,
    In: http_body::Body<Data = Bytes> + Send + 'static,
    Out: http_body::Body<Data = Bytes> + Send + 'static,
{
    type Response = Response<Body<Out>>;
    type Error = S::Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, S::Error>> + Send>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        // It is the original that is ready, not the clone.
        let clone = self.inner.clone();
        let mut inner = std::mem::replace(&mut self.inner, clone);
        let (mut head, body) = request.into_parts();
        let mut driver = self.settings.driver(&head);
        Box::pin(async move {
            let mut body = Body::new(body);
            if let Some(answer) = driver.request(&mut head, &mut body).await {
                return Ok(driver.answer(answer));
            }
            let (head, body) = inner.call(Request::from_parts(head, body)).await?.into_parts();
            Ok(driver.response(head, Body::new(body)).await)
        })
    }
}
