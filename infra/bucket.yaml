AWSTemplateFormatVersion: "2010-09-09"
Description: A private bucket for AdvERSEM's runs, with a policy for its workers and one for readers.

Parameters:
  Runs:
    Type: String
    Default: runs
    AllowedPattern: "[a-z0-9][a-z0-9-]*"
    Description: The prefix that holds the runs and their caches. Workers write nowhere else.
  Datasets:
    Type: String
    Default: datasets
    AllowedPattern: "[a-z0-9][a-z0-9-]*"
    Description: The prefix that workers may read datasets from.

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      OwnershipControls:
        Rules:
          - ObjectOwnership: BucketOwnerEnforced
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      # Workers cannot delete versions, so what one deletes or overwrites can be restored for a week.
      VersioningConfiguration: {Status: Enabled}
      LifecycleConfiguration:
        Rules:
          - Id: what-kills-and-replacements-leave
            Status: Enabled
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}
            NoncurrentVersionExpiration: {NoncurrentDays: 7}
            ExpiredObjectDeleteMarker: true

  OnlyOverTls:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: {Ref: Bucket}
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource:
              - Fn::Sub: ${Bucket.Arn}
              - Fn::Sub: ${Bucket.Arn}/*
            Condition:
              Bool: {aws:SecureTransport: "false"}

  WorkerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: For AdvERSEM's workers, and for its server, which tries the root as it starts.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # For the whole bucket: S3 says "denied" in place of "missing" to whoever may not list.
          - Effect: Allow
            Action: s3:ListBucket
            Resource:
              Fn::Sub: ${Bucket.Arn}
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource:
              Fn::Sub: ${Bucket.Arn}/${Runs}/*
          - Effect: Allow
            Action: s3:GetObject
            Resource:
              Fn::Sub: ${Bucket.Arn}/${Datasets}/*

  ReaderPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: For people and programs that read AdvERSEM's tables, reports and models.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:ListBucket
            Resource:
              Fn::Sub: ${Bucket.Arn}
          - Effect: Allow
            Action: s3:GetObject
            Resource:
              Fn::Sub: ${Bucket.Arn}/${Runs}/*

Outputs:
  Root:
    Description: For ADVERSEM_ROOT.
    Value:
      Fn::Sub: s3://${Bucket}/${Runs}
  WorkerPolicy:
    Value: {Ref: WorkerPolicy}
  ReaderPolicy:
    Value: {Ref: ReaderPolicy}
