"""The stages in their order, whatever does their heavy work: Ray for the commands, or this process for a notebook."""
