//! Connections, discovery and one shared cache per cluster and kind.
