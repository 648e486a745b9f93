"""What a course stores: settings, roster, assignments, issued data, attempts and marks."""
