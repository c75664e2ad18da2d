FROM python:3.14-slim
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir "/source[postgres,s3]" && rm -r /source
RUN useradd --create-home earwitness \
    && install -d -o earwitness /project /home/earwitness/.cache \
    && install -d -o earwitness -m 700 /project/.earwitness
USER earwitness
WORKDIR /project
EXPOSE 8400
ENTRYPOINT ["earwitness"]
CMD ["serve", "--host", "0.0.0.0"]
