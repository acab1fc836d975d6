FROM python:3.12-slim-bookworm

COPY . /opt/passagework
RUN pip install --no-cache-dir --constraint /opt/passagework/requirements.lock \
    "/opt/passagework[cluster]"

# Any user in group 0 can write here, so that the containers can run as the workspaces' owner.
RUN install -d -m 770 /airflow /cache /token
COPY src/passagework/scheduler/pages_plugin.py /opt/plugins/passagework_pages.py
ENV AIRFLOW_HOME=/airflow \
    AIRFLOW__CORE__DAGS_FOLDER=/opt/passagework/dags \
    AIRFLOW__CORE__PLUGINS_FOLDER=/opt/plugins \
    HOME=/cache \
    USER=airflow
USER 1000:0
