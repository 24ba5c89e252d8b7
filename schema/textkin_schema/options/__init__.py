"""What a user can set: each method's recipe, a training's options, and when to abstain."""
