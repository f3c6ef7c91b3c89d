//! Tests of workarounds.
