# The library that brings a launcher's ranks to their node's daemon.
