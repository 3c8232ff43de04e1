"""Find the displayed equations of LaTeX, Markdown and Jupyter documents."""
