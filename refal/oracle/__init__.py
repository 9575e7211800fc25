"""An oracle for ports: each reply is judged by a certificate, never by comparison with refal's answer."""
