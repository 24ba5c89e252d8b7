FROM python:3.12-slim

# The same image serves the web app and both kinds of worker, since PyTorch's wheel carries its
# CUDA libraries.
COPY . /src
RUN pip install --no-cache-dir /src && rm -rf /src

RUN useradd --create-home --uid 1000 textkin \
    && install --directory --owner textkin --group textkin /home/textkin/.cache
USER textkin
WORKDIR /home/textkin

ENTRYPOINT ["textkin"]
CMD ["worker"]
