"""The contract, `game.proto`, and the stubs generated from it."""
