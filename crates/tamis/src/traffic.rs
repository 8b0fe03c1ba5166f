//! Recorded traffic: JSON Lines, HAR, access logs, Logpush and raw HTTP, told apart by content.
//!
//! ```
//! use tamis::{Scheme, traffic::Reader};
//!
//! let log = r#"192.0.2.1 - - [02/Jan/2026:03:04:05 +0000] "GET /.env HTTP/1.1" 404 0 "-" "curl""#;
//! let mut reader = Reader::new("access.log", log.as_bytes(), &Scheme::http());
//! let record = reader.next().unwrap()?;
//! assert_eq!(record.request().uri(), b"/.env");
//! # Ok::<(), tamis::traffic::Error>(())
//! ```

pub use tamis_traffic::{Batch, Error, Format, Omitted, Reader, Record};
